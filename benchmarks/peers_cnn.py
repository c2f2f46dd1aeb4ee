"""A small convolutional network, of the kind that people first try on IMU windows."""

import numpy as np
import torch

KERNEL = 5
BATCH = 64
LEARNING_RATE = 3e-3
WEIGHT_DECAY = 1e-2
DROPOUT = 0.2


class Network:
    """Blocks of convolution, batch norm, ReLU and pooling, then a mean over time, so any length will do."""

    def __init__(self, widths: tuple[int, ...], steps: int, crop: int, random_state: int) -> None:
        self._widths, self._steps, self._crop, self._seed = widths, steps, crop, random_state

    def fit(self, series: np.ndarray, y: np.ndarray) -> "Network":
        """Takes (n, channels, samples) float32, and learns from random crops of it."""
        torch.manual_seed(self._seed)
        torch.set_num_threads(1)
        self._classes, numbers = np.unique(y, return_inverse=True)
        self._layers = self._build(series.shape[1])
        crops, targets = torch.from_numpy(series).unfold(2, self._crop, 1), torch.from_numpy(numbers)
        optimiser = torch.optim.AdamW(self._layers.parameters(), weight_decay=WEIGHT_DECAY)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, total_steps=self._steps)
        for _ in range(self._steps):
            rows, starts = torch.randint(len(series), (BATCH,)), torch.randint(crops.shape[2], (BATCH,))
            loss = torch.nn.functional.cross_entropy(self._layers(crops[rows, :, starts]), targets[rows])
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
        self._layers.eval()
        return self

    def predict(self, series: np.ndarray) -> np.ndarray:
        with torch.no_grad():
            return self._classes[self._layers(torch.from_numpy(series)).argmax(dim=1).numpy()]

    def _build(self, channels: int) -> torch.nn.Sequential:
        nn, layers = torch.nn, torch.nn.Sequential()
        for before, width in zip((channels, *self._widths), self._widths, strict=False):
            convolution = nn.Conv1d(before, width, KERNEL, padding="same", bias=False)
            layers.extend([convolution, nn.BatchNorm1d(width), nn.ReLU(), nn.AvgPool1d(2)])
        head = nn.Linear(self._widths[-1], len(self._classes))
        return layers.extend([nn.AdaptiveAvgPool1d(1), nn.Flatten(), nn.Dropout(DROPOUT), head])

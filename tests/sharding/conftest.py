"""These tests have a process of their own, since the number of devices is settled when JAX starts."""

import os
import sys
from pathlib import Path

os.environ["JAX_PLATFORMS"] = "berth,cpu"
os.environ["BERTH_CPU_DEVICES"] = "12"
os.environ["JAX_NUM_CPU_DEVICES"] = "12"
sys.path.append(str(Path(__file__).parents[1] / "python"))

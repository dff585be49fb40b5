"""Berth runs JAX programs and exported StableHLO models. Select it with `JAX_PLATFORMS=berth`."""

from berth._paths import command_path, plugin_path

__all__ = ["command_path", "plugin_path"]

"""Joining a Ray cluster, or starting a private instance that keeps to the loopback interface."""

import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from unittest.mock import patch

from ..errors import InputError


@contextmanager
def connect_to_ray(address: str | None, cpu_count: int | None = None) -> Iterator[None]:
    """Use this process's Ray connection, else the cluster at `address`, else a new instance."""
    if not all(map(find_spec, ("ray", "pyarrow", "pandas"))):
        raise InputError('--engine ray needs Ray Data. In a clone, run: pip install ".[ray]"')
    if address is not None and address.startswith(("ray://", "http://", "https://")):
        raise InputError(
            f"--ray-address {address}: Ray Data must be driven from inside the cluster. Run the "
            "command on one of its nodes, or through `ray job submit`, with --ray-address auto."
        )
    with ExitStack() as stack:
        stack.enter_context(patch.dict(os.environ, RAY_USAGE_STATS_ENABLED="0"))
        import ray

        if ray.is_initialized():
            yield
            return
        stack.callback(ray.shutdown)
        if address is None:
            _start_private_instance(stack, cpu_count)
        else:
            try:
                ray.init(address, logging_level=logging.ERROR)
            except (ConnectionError, ValueError) as error:
                raise InputError(f"--ray-address {address}: cannot connect. {error}") from error
        yield


def _start_private_instance(stack: ExitStack, cpu_count: int | None) -> None:
    import ray
    from ray._private import node, ray_constants

    # Ray replaces 127.0.0.1 with the address that routes to a public DNS server, and listens
    # there, unless it is in the single-machine mode that is its default on macOS and Windows.
    # Its child processes read the variable. This process read it when it imported Ray.
    stack.enter_context(patch.dict(os.environ, {ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR: "0"}))
    stack.enter_context(patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False))
    # With the dashboard and usage reporting both off, Ray still starts the dashboard's process,
    # whose only act is to query the cloud metadata addresses. No setting prevents that.
    with patch.object(node.Node, "start_api_server"):
        ray.init(
            "local",
            num_cpus=cpu_count,
            include_dashboard=False,
            logging_level=logging.ERROR,
            _node_ip_address="127.0.0.1",
        )

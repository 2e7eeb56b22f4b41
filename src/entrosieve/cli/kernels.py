"""``entrosieve kernels``."""


def kernels() -> int:
    """List the experiments that --kernel knows.

    Example: entrosieve kernels
    """
    from ..kernels.registry import EXPERIMENTS

    for name, known in sorted(EXPERIMENTS.items()):
        print(f"{name:11}", (known.function.__doc__ or "").partition("\n")[0].replace("``", ""))
    return 0

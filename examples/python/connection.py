"""The connection to Temporal that the tools and the client share."""

from temporalio.client import Client
from temporalio.envconfig import ClientConfig


async def connect() -> Client:
    """Connect as the TEMPORAL_* settings say, which `planward env` prints."""
    config = ClientConfig.load_client_connect_config()
    config.setdefault("target_host", "127.0.0.1:7233")
    try:
        return await Client.connect(**config)
    except RuntimeError as error:
        raise SystemExit(
            f"cannot reach Temporal at {config['target_host']}: "
            'start `planward serve` and run `eval "$(planward env)"`, '
            f"or set TEMPORAL_ADDRESS\n{error}"
        ) from error

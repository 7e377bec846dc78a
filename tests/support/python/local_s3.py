"""Settings that keep every S3 client on a test's own server."""


def use_local_s3(monkeypatch, host, empty_folder):
    """Gives clients dummy keys, and hides the user's AWS files and the metadata service."""
    settings = {
        "AWS_ENDPOINT_URL": f"http://{host}",
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": str(empty_folder / "none"),
        "AWS_SHARED_CREDENTIALS_FILE": str(empty_folder / "none"),
        "no_proxy": "127.0.0.1",
    }
    for name, value in settings.items():
        monkeypatch.setenv(name, value)

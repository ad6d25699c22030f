"""What the Python tests share: a client, a server launcher and a poller."""

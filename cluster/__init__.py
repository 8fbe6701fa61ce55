"""What runs on the laptop before `ray up`, and the files that go to a cluster."""

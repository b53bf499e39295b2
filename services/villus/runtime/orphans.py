"""Keeps a child process from outliving a parent that was killed."""

import os
import threading
import time


def exit_with_parent(parent_id: int) -> None:
    def watch() -> None:
        while os.getppid() == parent_id:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()

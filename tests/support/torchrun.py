"""`python -m tests.support.torchrun ARGUMENT...` is torchrun with two processes, on loopback."""

import os
import socket
import sys

from torch.distributed import TCPStore, run

if __name__ == "__main__":
    os.environ["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"
    listener = socket.create_server(("127.0.0.1", 0))
    host, port = listener.getsockname()
    # torchrun's own store would listen on every interface, but it reuses one that is on its port.
    store = TCPStore(
        host, port, is_master=True, multi_tenant=True, master_listen_fd=listener.detach()
    )
    where = "--master-addr", host, "--master-port", str(port)
    run.main([*where, "--nproc-per-node", "2", *sys.argv[1:]])

"""Confines the engine to loopback. It has no authentication, so any peer could otherwise control it."""

import errno
import socket
import subprocess
from pathlib import Path
from zipfile import ZipFile

from rocket_agent.errors import ServiceError
from rocket_agent.worlds.minecraft.simulators import INSTALL_JAVA, get_jdk_program

AGENT_SOURCE = Path(__file__).with_name("LoopbackAgent.java")
_SECOND_LOOPBACK_ADDRESS = "127.0.0.2"


def build_loopback_agent(output_directory: Path) -> Path:
    """Compile `AGENT_SOURCE` in `output_directory`, and return the jar for Java's `-javaagent` option.

    Raises:
        ServiceError: The compiler failed.
    """
    options = ("-source", "8", "-target", "8", "-d", str(output_directory))
    process = subprocess.run(
        [get_jdk_program("javac"), *options, AGENT_SOURCE], stdin=subprocess.DEVNULL, capture_output=True
    )
    if process.returncode:
        output = process.stderr.decode(errors="replace").strip()
        raise ServiceError(f"javac could not compile {AGENT_SOURCE.name}. {INSTALL_JAVA}\n{output}")
    with ZipFile(path := output_directory / "loopback-agent.jar", "w") as jar:
        jar.writestr("META-INF/MANIFEST.MF", f"Premain-Class: {AGENT_SOURCE.stem}\n")
        for class_path in output_directory.glob("*.class"):
            jar.write(class_path, class_path.name)
    return path


def is_bound_to_all_interfaces(port: int) -> bool | None:
    """Return whether the listener on `port` has a wildcard address, or None if this system cannot tell.

    Only such a listener prevents a bind to the same port of another local address. Nothing is sent.
    """
    with socket.socket() as probe:
        try:
            probe.bind((_SECOND_LOOPBACK_ADDRESS, port))
        except OSError as error:
            return True if error.errno == errno.EADDRINUSE else None  # macOS has only 127.0.0.1
    return False

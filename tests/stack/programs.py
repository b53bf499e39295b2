"""Installs Java, Maven, Kafka and MinIO inside the checkout, without root or conda."""

import asyncio
import fcntl
import os
import re
import shutil
import subprocess
import sys
import warnings
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import rattler
from cryptography import x509
from cryptography.hazmat.primitives.serialization import BestAvailableEncryption, pkcs12

CHECKOUT = Path(__file__).resolve().parents[2]
FOLDER = CHECKOUT / "build" / "programs"
KAFKA_POM = CHECKOUT / "tests" / "stack" / "kafka-pom.xml"
CONDA_PACKAGES = ("maven ==3.9.16", "minio-server ==2025.01.20.14.49.07", "openjdk ==21.0.10")


@dataclass(frozen=True)
class Programs:
    java: Path
    mvn: Path
    java_home: Path
    minio: Path
    kafka_classpath: Path


def install():
    """Installs whatever is missing or out of date, and says where the programs are."""
    conda, kafka = FOLDER / "conda", FOLDER / "kafka"
    java_home = conda / "lib" / "jvm"
    programs = Programs(
        java=java_home / "bin" / "java",
        mvn=conda / "bin" / "mvn",
        java_home=java_home,
        minio=conda / "bin" / "minio",
        kafka_classpath=kafka / "*",
    )
    # Conda packages have their folder written into them, so a moved checkout needs new ones.
    _build_once(conda, f"{conda} {CONDA_PACKAGES}", lambda: asyncio.run(_install_conda(conda)))
    _build_once(kafka, KAFKA_POM.read_text(), lambda: _copy_jars(programs, KAFKA_POM, kafka))
    return programs


def java_client(programs):
    """Builds SubmitSlide if a source or proto has changed, and gives the command that runs it."""
    project, output = CHECKOUT / "tests" / "java", CHECKOUT / "build" / "java"
    pom = project / "pom.xml"
    sources = [pom, *project.rglob("*.java"), *(CHECKOUT / "protos").rglob("*.proto")]
    recipe = "".join(f"{source} {source.stat().st_mtime_ns}\n" for source in sorted(sources))
    goals = ["compile", "dependency:copy-dependencies"]
    _build_once(output, recipe, lambda: _maven(programs, pom, *goals))
    classpath = f"{output / 'classes'}{os.pathsep}{output / 'dependency' / '*'}"
    return [str(programs.java), "-cp", classpath, "SubmitSlide"]


def _build_once(folder, recipe, build):
    """Builds folder from nothing, unless a build with the same recipe ran to its end."""
    receipt = folder / "recipe.txt"
    with _lock():
        if receipt.exists() and receipt.read_text() == recipe:
            return
        print(f"Preparing {folder}", file=sys.stderr)
        receipt.unlink(missing_ok=True)
        shutil.rmtree(folder, ignore_errors=True)
        build()
        receipt.write_text(recipe)


@contextmanager
def _lock():
    FOLDER.mkdir(parents=True, exist_ok=True)
    with (FOLDER / "lock").open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


async def _install_conda(prefix):
    records = await rattler.solve(
        ["conda-forge"], CONDA_PACKAGES, virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(records, prefix, show_progress=False)


def _copy_jars(programs, pom, folder):
    _maven(programs, pom, "dependency:copy-dependencies", f"-DoutputDirectory={folder}")


def _maven(programs, pom, *arguments):
    options = ["--batch-mode", "--quiet", f"-Dmaven.repo.local={FOLDER / 'maven'}"]
    subprocess.run(
        [programs.mvn, *options, *_trust_options(), "--file", pom, *arguments],
        env=os.environ | {"JAVA_HOME": str(programs.java_home)},
        stdout=sys.__stderr__,
        check=True,
    )


def _trust_options():
    """Java ignores SSL_CERT_FILE, which is how a network with its own CA is usually trusted."""
    bundle = os.environ.get("SSL_CERT_FILE")
    if not bundle:
        return []
    authorities = _read_certificates(Path(bundle))
    entries = [pkcs12.PKCS12Certificate(each, b"%d" % n) for n, each in enumerate(authorities)]
    store, password = FOLDER / "trusted.p12", "public"
    encryption = BestAvailableEncryption(password.encode())
    store.write_bytes(pkcs12.serialize_java_truststore(entries, encryption))
    return [f"-Djavax.net.ssl.trustStore={store}", f"-Djavax.net.ssl.trustStorePassword={password}"]


def _read_certificates(bundle):
    """Some public roots have serial number 0, which cryptography warns of and means to refuse."""
    certificates = []
    for pem in re.findall(rb"-+BEGIN CERTIFICATE-+[^-]+-+END CERTIFICATE-+", bundle.read_bytes()):
        with warnings.catch_warnings(action="ignore"), suppress(ValueError):
            certificates.append(x509.load_pem_x509_certificate(pem))
    return certificates


if __name__ == "__main__":
    install()

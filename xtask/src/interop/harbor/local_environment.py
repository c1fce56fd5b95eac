"""A Harbor environment for a Linux machine without Docker.

It is a root directory and a process tree of its own, with the machine's programs and network.
It keeps a test from littering the machine. It is not a sandbox.
"""

import asyncio
import shutil
import tempfile
from pathlib import Path
from typing import override

from harbor.environments.base import BaseEnvironment, ExecResult

ENTER = """
set -e
mount --bind "$1" "$1"
cd "$1"
mkdir -p app root tmp proc logs/agent logs/verifier logs/artifacts
for name in bin sbin lib lib64 usr etc dev; do
  if [ -L /$name ]; then cp -P /$name .; elif [ -d /$name ]; then mkdir $name; mount --rbind /$name $name; fi
done
mount -t proc proc proc
exec chroot . bash -c 'echo ready; while :; do sleep 3600; done'
"""
PATH = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"


class LocalEnvironment(BaseEnvironment):
    _root: Path
    _holder: asyncio.subprocess.Process
    _first_process: str

    @staticmethod
    @override
    def type() -> str:
        return "local"

    @override
    def _validate_definition(self) -> None:
        """There is no image to build."""

    @override
    async def start(self, force_build: bool) -> None:
        self._root = Path(tempfile.mkdtemp(prefix="root-", dir=self.trial_paths.trial_dir.parent))
        namespaces = ["--user", "--map-root-user", "--mount", "--pid", "--fork", "--kill-child"]
        self._holder = await asyncio.create_subprocess_exec(
            "unshare", *namespaces, "sh", "-c", ENTER, "sh", self._root, stdout=asyncio.subprocess.PIPE, env={"PATH": PATH}
        )
        if self._holder.stdout is None or await self._holder.stdout.readline() != b"ready\n":
            raise RuntimeError("The environment needs user namespaces.")
        pid = self._holder.pid
        self._first_process = Path(f"/proc/{pid}/task/{pid}/children").read_text().strip()

    @override
    async def stop(self, delete: bool) -> None:
        self._holder.kill()
        await self._holder.wait()

    @override
    async def exec(
        self,
        command: str,
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        timeout_sec: int | None = None,
        user: str | int | None = None,
    ) -> ExecResult:
        enter = ["--target", self._first_process, "--user", "--mount", "--pid", "--root", "--preserve-credentials"]
        process = await asyncio.create_subprocess_exec(
            *["nsenter", *enter, "env", "--chdir", cwd or "/app", "bash", "-c", command],
            env={"PATH": PATH, "HOME": "/root", **(self._merge_env(env) or {})},
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
        )
        # As with `docker exec`, this lasts until every process has closed the two pipes.
        stdout, stderr = await asyncio.wait_for(process.communicate(), timeout_sec)
        return ExecResult(stdout=stdout.decode(), stderr=stderr.decode(), return_code=await process.wait())

    def _inside(self, path: str) -> Path:
        return self._root / path.lstrip("/")

    @override
    async def upload_file(self, source_path: Path | str, target_path: str) -> None:
        shutil.copy(source_path, self._inside(target_path))

    @override
    async def upload_dir(self, source_dir: Path | str, target_dir: str) -> None:
        shutil.copytree(source_dir, self._inside(target_dir), dirs_exist_ok=True)

    @override
    async def download_file(self, source_path: str, target_path: Path | str) -> None:
        shutil.copy(self._inside(source_path), target_path)

    @override
    async def download_dir(self, source_dir: str, target_dir: Path | str) -> None:
        shutil.copytree(self._inside(source_dir), target_dir, dirs_exist_ok=True)

"""A FUSE file system with the rules of S3 Mountpoint, over a plain folder: `python -m ... FOLDER MOUNT`.

A file is written once, from start to end. There is no rename, link or chmod. While the folder holds a file
named `slow`, each write takes two seconds.
"""

import errno
import os
import sys
import time
from pathlib import Path

from mfusepy import FUSE, FuseOSError, Operations


class Bucket(Operations):
    use_ns = True

    def __init__(self, folder):
        self.folder = folder

    def _real(self, path):
        return self.folder / path.lstrip("/")

    def getattr(self, path, fh=None):
        status = self._real(path).lstat()
        return {"st_mode": status.st_mode | 0o666, "st_size": status.st_size, "st_mtime": status.st_mtime_ns}

    def readdir(self, path, fh):
        return [".", "..", *(entry.name for entry in self._real(path).iterdir())]

    def mkdir(self, path, mode):
        self._real(path).mkdir()

    def rmdir(self, path):
        self._real(path).rmdir()

    def unlink(self, path):
        self._real(path).unlink()

    def create(self, path, mode, flags=None):
        return os.open(self._real(path), os.O_WRONLY | os.O_CREAT | os.O_EXCL)

    def open(self, path, flags):
        if flags & (os.O_WRONLY | os.O_RDWR):
            raise FuseOSError(errno.EPERM)
        return os.open(self._real(path), os.O_RDONLY)

    def read(self, path, size, offset, fh):
        return os.pread(fh, size, offset)

    def write(self, path, data, offset, fh):
        if offset != os.fstat(fh).st_size:
            raise FuseOSError(errno.EINVAL)
        if (self.folder / "slow").exists():
            time.sleep(2)
        return os.write(fh, data)

    def release(self, path, fh):
        os.close(fh)

    def _refuse(self, *_):
        raise FuseOSError(errno.EPERM)

    rename = chmod = chown = link = symlink = truncate = utimens = _refuse


if __name__ == "__main__":
    FUSE(Bucket(Path(sys.argv[1])), sys.argv[2], foreground=True, nothreads=True, allow_other=True)

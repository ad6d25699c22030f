/* Preloaded into a server, this obeys the files in the folder that SLOW_DISK names. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static int is_on(const char* name) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/%s", getenv("SLOW_DISK"), name);
  return access(path, F_OK) == 0;
}

int fdatasync(int fd) {
  while (is_on("hold-syncs")) usleep(1000);
  return (int)syscall(SYS_fdatasync, fd);
}

ssize_t pread(int fd, void* to, size_t size, off_t offset) {
  if (is_on("slow-reads")) usleep(50000);
  return syscall(SYS_pread64, fd, to, size, offset);
}

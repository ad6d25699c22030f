/* Preloaded into a server, this keeps its syncs waiting while it has a file named "hold". */
#include <sys/syscall.h>
#include <unistd.h>

int fdatasync(int fd) {
  while (access("hold", F_OK) == 0) usleep(1000);
  return (int)syscall(SYS_fdatasync, fd);
}

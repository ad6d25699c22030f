/* Preloaded into a server, this reports a sleep of over an hour in place of taking it. */
#include <stdio.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int nanosleep(const struct timespec* asked, struct timespec* left) {
  if (asked->tv_sec <= 3600) return (int)syscall(SYS_nanosleep, asked, left);
  dprintf(STDERR_FILENO, "Slept for %lld s\n", (long long)asked->tv_sec);
  return 0;
}

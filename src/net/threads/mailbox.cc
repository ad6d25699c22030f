#include "net/threads/mailbox.h"

#include <sys/eventfd.h>

namespace keybell {

Doorbell::Doorbell(EventLoop& loop)
    : watcher_(loop, Descriptor(eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)), [this](Readiness) {
        eventfd_t rings = 0;
        eventfd_read(watcher_.fd(), &rings);
      }) {
  watcher_.Want({.readable = true});
}

void Doorbell::Ring() {
  if (state_.exchange(State::kRung) == State::kAsleep) eventfd_write(watcher_.fd(), 1);
}

bool Doorbell::MaySleep() {
  State found = State::kAwake;
  return state_.compare_exchange_strong(found, State::kAsleep) || found == State::kAsleep;
}

}  // namespace keybell

#include "node/agent/event_loop.h"

#include <sys/inotify.h>

#include <array>

namespace berth::node {

EventLoop::EventLoop() : epoll_(Check(epoll_create1(EPOLL_CLOEXEC), "make", "an event loop")) {}

EventLoop::Handler EventLoop::AddHandler(std::function<void()> function) {
  handlers_.push_back(std::move(function));
  return handlers_.size() - 1;
}

void EventLoop::Watch(int descriptor, uint32_t events, Handler handler) const {
  epoll_event event = {.events = events, .data = {.u64 = handler}};
  Check(epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, descriptor, &event), "watch", "a descriptor");
}

void EventLoop::Wait(Deadline deadline) {
  std::array<epoll_event, 16> events;
  const int count = epoll_wait(epoll_.get(), events.data(), events.size(), MillisecondsUntil(deadline));
  for (int i = 0; i < count; ++i) handlers_[events[i].data.u64]();
}

FolderWatch::FolderWatch(const Path& folder, uint32_t events)
    : inotify_(Check(inotify_init1(IN_CLOEXEC | IN_NONBLOCK), "watch", folder)) {
  Check(inotify_add_watch(inotify_.get(), folder.c_str(), events | IN_ONLYDIR), "watch", folder);
}

void FolderWatch::Clear() const {
  std::string events;
  while (ReadSome(inotify_, events, "a folder's events")) events.clear();
}

}  // namespace berth::node

// Sleeps until a descriptor is ready, and calls what was registered for it.
#pragma once

#include <sys/epoll.h>

#include <functional>
#include <vector>

#include "node/host/descriptor.h"
#include "node/host/waiting.h"

namespace berth::node {

class EventLoop {
 public:
  using Handler = size_t;

  EventLoop();

  Handler AddHandler(std::function<void()> function);
  // Until the descriptor is closed. It is the one method that any thread may call.
  void Watch(int descriptor, uint32_t events, Handler handler) const;
  void OnReadable(int descriptor, std::function<void()> function) {
    Watch(descriptor, EPOLLIN, AddHandler(std::move(function)));
  }

  // Handles one batch of events, or returns at the deadline.
  void Wait(Deadline deadline);

 private:
  Descriptor epoll_;
  std::vector<std::function<void()>> handlers_;
};

// Is readable after one of `events` (IN_...) in a folder.
class FolderWatch {
 public:
  FolderWatch(const Path& folder, uint32_t events);

  int descriptor() const { return inotify_.get(); }
  void Clear() const;

 private:
  Descriptor inotify_;
};

}  // namespace berth::node

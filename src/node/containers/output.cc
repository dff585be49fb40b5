#include "node/containers/output.h"

#include <cstdio>

#include "node/host/files.h"

namespace berth::node {

Output::Output(int stream) : stream_(stream) { fcntl(reader(), F_SETFL, O_NONBLOCK); }

Output::Output(Path log) : Output(-1) { log_ = std::move(log); }

void Output::Drain() const try {
  constexpr off_t kLargestLog = 10 << 20;
  // All that a pipe holds, but no more, or a container that never stops printing would get all the attention.
  const auto capacity = static_cast<size_t>(fcntl(reader(), F_GETPIPE_SZ));
  std::string text;
  while (text.size() < capacity && ReadSome(pipe_.reader, text, "a container's output")) continue;
  if (text.empty()) return;
  if (log_.empty()) return WriteAll(stream_, text, "a container's output");
  const std::optional<struct stat> status = Stat(log_);
  if (status && status->st_size >= kLargestLog) std::rename(log_.c_str(), (log_.string() + ".1").c_str());
  WriteAll(Open(log_, O_WRONLY | O_CREAT | O_APPEND).get(), text, log_);
} catch (const Error&) {
  return;
}

}  // namespace berth::node

// A container's standard output or error. It gets a pipe, and so never the agent's own terminal or files.
#pragma once

#include "node/host/descriptor.h"

namespace berth::node {

class Output {
 public:
  // To one of this process's streams.
  explicit Output(int stream);
  // To a log. When that is full it becomes LOG.1 and a new one starts.
  explicit Output(Path log);

  int reader() const { return pipe_.reader.get(); }
  int writer() const { return pipe_.writer.get(); }
  // Passes on what is waiting. What cannot be written is dropped, so that a full disk does not stop the container.
  void Drain() const;

 private:
  Pipe pipe_ = MakePipe();
  int stream_ = -1;
  Path log_;
};

}  // namespace berth::node

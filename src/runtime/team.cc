#include "runtime/team.h"

#include <pthread.h>

#include <atomic>
#include <mutex>
#include <system_error>
#include <vector>

#include "base/error.h"
#include "runtime/spin.h"

namespace berth {
namespace {

// A thread that does one call at a time. It lasts as long as the process, and sleeps when it has been idle a while.
class alignas(64) Member {
 public:
  Member() {
    std::thread([this] { Serve(); }).detach();
  }

  void Start(const absl::FunctionRef<void(size_t)>& work, size_t index, bool is_crowded) {
    is_crowded_ = is_crowded;
    work_ = &work;
    index_ = index;
    SetBusy(true);
  }

  void Finish() { AwaitBusy(false); }

 private:
  void SetBusy(bool is_busy) {
    is_busy_ = is_busy ? 1 : 0;
    is_busy_.notify_all();
  }

  void AwaitBusy(bool is_busy) {
    const int wanted = is_busy ? 1 : 0;
    if (!SpinUntil([&] { return is_busy_ == wanted; }, is_crowded_)) is_busy_.wait(1 - wanted);
  }

  [[noreturn]] void Serve() {
    pthread_setname_np(pthread_self(), "berth-device");
    while (true) {
      AwaitBusy(true);
      (*work_)(index_);
      SetBusy(false);
    }
  }

  std::atomic<int> is_busy_ = 0;  // An int, because that is what the kernel can wait on.
  const absl::FunctionRef<void(size_t)>* work_ = nullptr;
  size_t index_ = 0;
  std::atomic<bool> is_crowded_ = true;
};

// A stack, so that the next team gets the same threads in the same order, with their caches warm.
class IdleMembers {
 public:
  // Never destroyed, because its threads never end.
  static IdleMembers& Get() {
    static auto* const idle = new IdleMembers;
    return *idle;
  }

  std::vector<Member*> Take(size_t count) {
    const std::lock_guard lock(mutex_);
    try {
      while (members_.size() < count) members_.insert(members_.begin(), new Member);
    } catch (const std::system_error& error) {
      throw SystemError(error.code().value(), fmt::format("cannot start a thread for each of {} devices", count + 1))
          .WithAdvice("Use fewer devices, or raise the limit on the process's threads.");
    }
    std::vector<Member*> taken(members_.end() - static_cast<ptrdiff_t>(count), members_.end());
    members_.resize(members_.size() - count);
    return taken;
  }

  void Return(const std::vector<Member*>& members) {
    const std::lock_guard lock(mutex_);
    members_.insert(members_.end(), members.begin(), members.end());
  }

 private:
  // A child of fork has none of its parent's threads.
  IdleMembers() {
    pthread_atfork(nullptr, nullptr, [] { Get().members_.clear(); });
  }

  std::mutex mutex_;
  std::vector<Member*> members_;
};

}  // namespace

void RunAsTeam(size_t count, absl::FunctionRef<void(size_t)> work) {
  if (count == 0) return;
  const std::vector<Member*> members = IdleMembers::Get().Take(count - 1);
  for (size_t i = 0; i < members.size(); ++i) members[i]->Start(work, i + 1, IsCrowded(count));
  work(0);
  for (Member* member : members) member->Finish();
  IdleMembers::Get().Return(members);
}

}  // namespace berth

#include "node/agent/reconciler.h"

#include <sys/eventfd.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <thread>

namespace berth::node {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Identity, kind, name, version, needs)

namespace {

// Only young operations count towards the limit, so ones that hang hold nothing up.
constexpr int kMostAtOnce = 8;
constexpr milliseconds kYouth(500);
constexpr seconds kProgressInterval(2);

milliseconds BackOff(const Error& error, int failures) {
  // Not every way in which a device can appear sends an event. A fault of the system often passes.
  const bool may_pass = error.code() == ErrorCode::kNotFound || error.code() == ErrorCode::kSystem;
  const milliseconds first(may_pass ? 20 : 500);
  const milliseconds longest = may_pass ? seconds(5) : seconds(120);
  return std::min(first * (1 << std::min(failures - 1, 10)), longest);
}

}  // namespace

struct Reconciler::Operation {
  bool is_teardown = false;
  Clock::time_point started = Clock::now();
  Clock::time_point last_shown = started;
  std::atomic<bool> is_cancelled = false;
  std::atomic<bool> is_done = false;
  std::optional<Error> error;  // Set before `is_done`.

  std::mutex mutex;
  std::string progress;

  void Run(Resource& resource, const Path& records, bool is_recorded) {
    if (is_teardown) {
      resource.TearDown();
      RemoveFile(records / FileNameFor(resource.identity().key()));
      return;
    }
    if (!is_recorded) WriteRecord(records, resource.identity(), resource.Record());
    resource.SetUp([this](const std::string& text) {
      if (is_cancelled) throw Error(ErrorCode::kSystem, "it is no longer wanted");
      const std::lock_guard lock(mutex);
      progress = text;
    });
  }
};

Reconciler::Reconciler(Path records, const Restore& restore, Observer observer)
    : records_(std::move(records)),
      observer_(std::move(observer)),
      wake_(std::make_shared<Descriptor>(Check(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "make", "an event"))) {
  for (const Path& file : ListStates(records_)) {
    const Json state = ReadState(file).value();
    const Identity identity = state.at("identity").get<Identity>();
    Entry& entry = entries_[identity.key()];
    SetPresent(entry, restore(identity, state.at("record")));
    entry.is_restored = true;
  }
}

void Reconciler::WriteRecord(const Path& records, const Identity& identity, const Json& record) {
  MakeFolders(records);
  WriteState(records / FileNameFor(identity.key()), {{"identity", identity}, {"record", record}});
}

int Reconciler::descriptor() const { return wake_->get(); }

void Reconciler::SetWanted(const Resources& wanted, bool keeps_restored) {
  keeps_restored_ = keeps_restored;
  std::map<std::string, std::shared_ptr<Resource>> by_key;
  for (const std::shared_ptr<Resource>& resource : wanted) {
    by_key[resource->identity().key()] = resource;
    entries_[resource->identity().key()];
  }
  for (auto& [key, entry] : entries_) {
    const std::shared_ptr<Resource>& next = by_key[key];
    const bool is_same =
        next == entry.wanted || (next && entry.wanted && next->identity().version == entry.wanted->identity().version &&
                                 next->Revision() == entry.wanted->Revision());
    if (is_same) continue;
    entry.wanted = next;
    entry.error.reset();
    entry.failures = 0;
    entry.retry_time = {};
    if (entry.operation) entry.operation->is_cancelled = MustGo(entry);
  }
}

bool Reconciler::MustGo(const Entry& entry) const {
  if (!entry.present) return false;
  if (!entry.wanted) return !(entry.is_restored && keeps_restored_);
  return entry.wanted->identity().version != entry.present->identity().version;
}

std::string Reconciler::Blocker(const std::string& key, const Entry& entry) const {
  if (MustGo(entry)) {
    const auto user = users_.find(key);
    return user != users_.end() ? user->second : "";
  }
  if (!entry.wanted) return "";
  for (const std::string& need : entry.wanted->identity().needs) {
    const Entry& needed = entries_.at(need);
    if (!needed.is_ready || needed.present != needed.wanted) return need;
  }
  return "";
}

void Reconciler::SetPresent(Entry& entry, std::shared_ptr<Resource> present) {
  if (entry.present) {
    const std::string key = entry.present->identity().key();
    for (const std::string& need : entry.present->identity().needs) {
      const auto [first, last] = users_.equal_range(need);
      users_.erase(std::find_if(first, last, [&](const auto& user) { return user.second == key; }));
    }
  }
  entry.present = std::move(present);
  entry.is_restored = false;
  if (!entry.present) return;
  for (const std::string& need : entry.present->identity().needs) users_.emplace(need, entry.present->identity().key());
}

void Reconciler::Start(Entry& entry) {
  const auto operation = std::make_shared<Operation>();
  operation->is_teardown = MustGo(entry);
  const bool is_recorded = entry.is_restored || entry.is_ready;
  if (!operation->is_teardown) SetPresent(entry, entry.wanted);
  entry.is_ready = false;
  // It shares all that it uses, so the agent can end while it is stuck in the kernel.
  std::thread([operation, resource = entry.present, records = records_, is_recorded, wake = wake_] {
    try {
      operation->Run(*resource, records, is_recorded);
    } catch (...) {
      operation->error = CurrentError().WithContext(resource->identity().key());
    }
    operation->is_done = true;
    eventfd_write(wake->get(), 1);
  }).detach();
  entry.operation = operation;
}

// Returns when to look at the operation again, if it goes on.
Deadline Reconciler::Follow(const std::string& key, Entry& entry) {
  const std::shared_ptr<Operation> operation = entry.operation;
  if (!operation->is_done) {
    if (HasPassed(operation->last_shown + kProgressInterval)) {
      operation->last_shown = Clock::now();
      observer_(StatusOf(key, entry));
    }
    return operation->last_shown + kProgressInterval;
  }

  entry.operation.reset();
  // The failure of work that is no longer wanted says nothing about what comes next.
  const bool is_moot = !operation->is_teardown && MustGo(entry);
  if (operation->error && is_moot) return std::nullopt;
  entry.error = operation->error;
  entry.failures = entry.error ? entry.failures + 1 : 0;
  if (entry.error) entry.retry_time = Clock::now() + BackOff(*entry.error, entry.failures);
  entry.is_ready = !entry.error && !operation->is_teardown;
  ResourceStatus status = StatusOf(key, entry);
  const bool is_gone = !entry.error && operation->is_teardown;
  if (is_gone) status = {.resource = entry.present.get()};
  observer_(status);
  if (is_gone) SetPresent(entry, nullptr);
  return std::nullopt;
}

Deadline Reconciler::Step() {
  eventfd_t ignored = 0;
  eventfd_read(wake_->get(), &ignored);
  Deadline next;
  int young = 0;
  for (auto& [key, entry] : entries_) {
    if (entry.operation) next = Earlier(next, Follow(key, entry));
    if (entry.operation && !HasPassed(entry.operation->started + kYouth)) ++young;
  }
  std::erase_if(entries_, [](const auto& item) { return !item.second.wanted && !item.second.present; });

  for (auto& [key, entry] : entries_) {
    const bool needs_set_up = entry.wanted && (!entry.is_ready || entry.present != entry.wanted);
    if (entry.operation || !(needs_set_up || MustGo(entry)) || !Blocker(key, entry).empty()) continue;
    if (!HasPassed(entry.retry_time)) {
      next = Earlier(next, entry.retry_time);
      continue;
    }
    next = Earlier(next, Clock::now() + kYouth);
    if (young++ >= kMostAtOnce) break;
    Start(entry);
  }
  return next;
}

void Reconciler::RetryNow(std::optional<ErrorCode> code) {
  for (auto& [key, entry] : entries_) {
    if (!entry.error || (code && entry.error->code() != code)) continue;
    entry.retry_time = {};
    // udev makes a device's links a moment after the kernel's event.
    entry.failures = 1;
  }
}

void Reconciler::Verify() {
  for (auto& [key, entry] : entries_) {
    if (!entry.is_ready || MustGo(entry)) continue;
    std::string fault;
    try {
      fault = entry.present->Fault();
    } catch (const Error& error) {
      fault = error.summary();
    }
    if (fault.empty()) continue;
    entry.is_ready = false;
    entry.error = NotFound("{}: {}", key, fault).WithAdvice("The agent is setting it up again.");
    observer_(StatusOf(key, entry));
  }
}

bool Reconciler::is_working() const {
  return std::ranges::any_of(entries_, [](const auto& item) { return item.second.operation != nullptr; });
}

ResourceStatus Reconciler::StatusOf(const std::string& key, const Entry& entry) const {
  ResourceStatus status = {.resource = entry.present ? entry.present.get() : entry.wanted.get(),
                           .is_wanted = entry.wanted && !MustGo(entry),
                           .error = entry.error,
                           .failures = entry.failures};
  if (entry.present) status.state = entry.is_ready ? State::kReady : State::kUncertain;
  if (entry.error) {
    status.waiting_for = entry.error->summary();
  } else if (entry.operation) {
    const std::lock_guard lock(entry.operation->mutex);
    status.waiting_for = entry.operation->progress;
    if (status.waiting_for.empty()) status.waiting_for = entry.operation->is_teardown ? "teardown" : "set-up";
  } else if (!entry.wanted && !MustGo(entry)) {
    status.waiting_for = "the manifests to be corrected";
  } else if (!entry.is_ready || MustGo(entry)) {
    status.waiting_for = Blocker(key, entry);
  }
  return status;
}

std::vector<ResourceStatus> Reconciler::Statuses() const {
  std::vector<ResourceStatus> statuses;
  for (const auto& [key, entry] : entries_) {
    if (entry.wanted || entry.present) statuses.push_back(StatusOf(key, entry));
  }
  return statuses;
}

}  // namespace berth::node

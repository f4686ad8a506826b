#include "server/arrays/write_gate.h"

#include <utility>

#include "absl/cleanup/cleanup.h"

namespace primd::arrays {

bool WriteGate::Enter(const Answer& answer) {
  Guard guard(mutex_);
  if (!knock_ && readers_ == 0) {
    ++inside_;
    return true;
  }
  waiting_.push_back(answer);
  if (waiting_.size() == 1) KnockIfAnyWaits(std::move(guard));
  return false;
}

void WriteGate::Leave() {
  const Guard guard(mutex_);
  if (--inside_ == 0 && readers_ != 0) changed_.notify_all();
}

absl::Status WriteGate::WithoutWriters(absl::FunctionRef<absl::Status()> work) {
  Guard guard(mutex_);
  changed_.wait(guard, [this] { return waiting_.empty() || knock_; });
  ++readers_;
  changed_.wait(guard, [this] { return inside_ == 0; });
  guard.unlock();
  const absl::Cleanup done = [&] {
    guard.lock();
    --readers_;
    AdmitIfOpen(std::move(guard));
  };
  return work();
}

void WriteGate::Lock(std::function<void()> knock) {
  Guard guard(mutex_);
  ++locks_;
  knock_ = std::move(knock);
  changed_.notify_all();
  KnockIfAnyWaits(std::move(guard));
}

uint64_t WriteGate::locks() const {
  const Guard guard(mutex_);
  return locks_;
}

void WriteGate::Unlock(uint64_t seen_locks) {
  Guard guard(mutex_);
  if (seen_locks != locks_) {
    KnockIfAnyWaits(std::move(guard));
    return;
  }
  knock_ = nullptr;
  AdmitIfOpen(std::move(guard));
}

void WriteGate::Refuse(const absl::Status& cause) {
  Guard guard(mutex_);
  const std::vector<Answer> refused = std::exchange(waiting_, {});
  changed_.notify_all();
  guard.unlock();
  for (const Answer& answer : refused) answer(cause);
}

void WriteGate::AdmitIfOpen(Guard guard) {
  if (knock_ || readers_ != 0) return;
  const std::vector<Answer> admitted = std::exchange(waiting_, {});
  inside_ += admitted.size();
  changed_.notify_all();
  guard.unlock();
  for (const Answer& answer : admitted) answer(absl::OkStatus());
}

void WriteGate::KnockIfAnyWaits(Guard guard) {
  if (!knock_ || waiting_.empty()) return;
  const std::function<void()> knock = knock_;
  guard.unlock();
  knock();
}

}  // namespace primd::arrays

#pragma once

#include <chrono>
#include <coroutine>
#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/types/span.h"
#include "server/arrays/heap.h"
#include "server/plan/budget.h"
#include "server/plan/launch.h"
#include "server/plan/operation.h"
#include "server/plan/procedure.h"

namespace primd::plan {

// How much work a request does before it lets others pass. Cuts that could change a float result
// depend on the bytes alone, and so not on the load.
struct Pace {
  uint64_t staged_bytes = 16 << 20;       // To and from the host. Also the size of a lane's slab.
  uint64_t moved_bytes = 1 << 30;         // On the device.
  uint64_t shared_bytes = 64 << 20;       // To and from shared memory.
  std::chrono::duration<double> time{1};  // For pieces whose speed depends on the data.
};

// What the engine lends to a plan that runs.
struct Resources {
  arrays::Heap& heap;
  Pace pace;
  // Raises the request's reservation of host memory to so many bytes, without waiting.
  std::function<absl::Status(uint64_t)> reserve_host;
};

// What an operation runs with. It gathers launches into a list, and pauses the operation whenever
// that list must run.
class Context {
 public:
  class [[nodiscard]] Pause {
   public:
    bool await_ready() const { return !needed_; }
    void await_suspend(std::coroutine_handle<> operation) { context_.paused_ = operation; }
    void await_resume() {
      if (then_ != nullptr) context_.Append(*then_);
    }

   private:
    friend class Context;
    Pause(Context& context, bool needed, const Launch* then)
        : context_(context), needed_(needed), then_(then) {}

    Context& context_;
    bool needed_;
    const Launch* then_;
  };

  // `claimed_bytes` are those of the arrays that the request uses.
  Context(Resources resources, const tenants::Tenant& tenant, Budget& budget,
          uint64_t claimed_bytes)
      : resources_(std::move(resources)),
        tenant_(tenant),
        budget_(budget),
        held_bytes_(claimed_bytes) {}

  // Adds a launch to the list. If the list is full, that runs first.
  Pause Emit(const Launch& launch);
  Pause Emit(Launch&& launch) = delete;  // It must outlive the pause.
  // Runs the list, so that what it wrote to the host can be read.
  Pause Sync() { return {*this, !launches_.empty(), nullptr}; }
  // The same, and lets other requests pass even if there is none. For long work on the host.
  Pause Yield();

  // How many items make a piece, if each item is an element of all the `values`.
  uint64_t ItemsPerPiece(absl::Span<const Value* const> values) const;
  // The same for resident items that each take so much Work.
  uint64_t ItemsPerPiece(uint64_t work) const;
  const Pace& pace() const { return resources_.pace; }
  // The size of a piece that fits the pace's time, now that one of `items` has run.
  uint64_t ItemsAfter(uint64_t items) const;

  // The buffers have one size, and may not overlap.
  Procedure Copy(Buffer from, Buffer to);
  Procedure Zero(Buffer buffer);

  // Charges an operation for the sizes that have become known since admission.
  absl::Status Settle(Operation& operation);
  // Gives the value device memory of its own, with `extra_bytes` after its buffer. The value must
  // live as long as the plan.
  absl::Status AllocateOnDevice(Value& value, uint64_t extra_bytes = 0);
  // The same in an allocation that clients may map.
  absl::StatusOr<std::shared_ptr<const arrays::Sharing>> AllocateShared(Value& value);
  // Gives a result the buffer that its operation must then fill. One on the host holds zeros.
  absl::Status Allocate(Result& result, uint64_t extra_bytes = 0);
  // The same for a new array that is to be an accumulator.
  absl::Status AllocateAccumulator(Result& result, const arrays::Binning& binning,
                                   uint64_t fingerprint);
  // Allocates the results that need device memory now, so that none can fail after a write.
  absl::Status Reserve(const Operation& operation);
  // Fetches a filled result that is on the device and wanted in the response.
  Procedure Deliver(Result& result);
  // Allocates a result, fills it from `from`, and delivers it.
  Procedure Publish(Result& result, Buffer from);

  // Gives an array its next version, just before it is changed. The request then runs to its end,
  // as it does once it has begun to write to shared memory.
  void BeginWrite(const Value& value);
  bool has_written() const { return has_written_; }
  // Whether it has written to more than slots, which are only a way to the response.
  bool may_show_writes() const { return has_written_arrays_ || has_written_regions_; }
  // Whether any write to an array has run.
  bool has_changed_arrays() const { return has_changed_arrays_; }

  // For the plan: the launch list at which the operation paused, and the way on once it has run.
  const LaunchList& launches() const { return launches_; }
  void Resume(std::chrono::duration<double> took);
  void NoteMayHaveRun() { has_changed_arrays_ |= launches_write_; }
  // For the plan, while no launch is waiting to run.
  uint64_t TemporaryBytes() const;
  void FreeTemporaries(absl::FunctionRef<bool(const Value&)> is_needed);
  void FreeNewArrays();

 private:
  void Append(const Launch& launch);
  void Hold(Value& value, arrays::Memory memory, uint64_t bytes);

  const Resources resources_;
  const tenants::Tenant& tenant_;
  Budget& budget_;
  std::vector<std::pair<Value*, uint64_t>> allocated_;  // On the device, with their bytes.
  uint64_t held_bytes_;                                 // Of those, and of the request's arrays.
  std::chrono::duration<double> last_time_{};
  LaunchList launches_;
  Pace load_{0, 0};  // Of the list.
  std::coroutine_handle<> paused_;
  bool has_written_ = false;
  bool has_written_arrays_ = false;
  bool has_written_regions_ = false;
  bool has_changed_arrays_ = false;
  bool launches_write_ = false;
};

}  // namespace primd::plan

// The daemon, on a device that goes wrong at a scan of kFatalCount elements, in the way that the
// variable FAULT names:
//
//   illegal   a kernel reads address 8; the CPU device only says that one did
//   unseen    the same, but the lane does not notice, so the device is lost while it is idle
//   hang      the lane never returns
//   memory    the batch does not fit
//   wrong     every scan is skipped, so the answer is wrong
#include "tests/server/daemon/faulty_daemon.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <memory>
#include <string>
#include <utility>
#include <variant>

#include "base/status_macros.h"
#include "server/daemon/daemon.h"

namespace primd::test {
namespace {

class FaultyDevice final : public engine::Device {
 public:
  FaultyDevice(std::unique_ptr<engine::Device> real, std::string fault)
      : real_(std::move(real)), fault_(std::move(fault)) {}

  const engine::DeviceInfo& info() const override { return real_->info(); }
  engine::MemoryUse memory_use() const override { return real_->memory_use(); }
  absl::Status Maintain() override { return cpu_lost_ ? Pretended() : real_->Maintain(); }
  absl::StatusOr<arrays::Memory> Allocate(uint64_t bytes) override {
    return real_->Allocate(bytes);
  }
  absl::Status Copy(const std::byte* from, std::byte* to, uint64_t bytes) override {
    return real_->Copy(from, to, bytes);
  }

  absl::StatusOr<std::unique_ptr<engine::Lane>> NewLane(uint64_t slab_bytes) override {
    PRIMD_ASSIGN_OR_RETURN(auto real, real_->NewLane(slab_bytes));
    return std::make_unique<FaultyLane>(*this, std::move(real));
  }

 private:
  class FaultyLane final : public engine::Lane {
   public:
    FaultyLane(FaultyDevice& device, std::unique_ptr<engine::Lane> real)
        : device_(device), real_(std::move(real)) {}

    absl::StatusOr<engine::StageTimes> Run(engine::Batch batch) override {
      const std::string& fault = device_.fault_;
      const auto* scan = std::get_if<kernels::ScanSpec>(&batch.front()->front().spec);
      if (scan != nullptr && fault == "wrong") return engine::StageTimes();
      if (scan == nullptr || scan->count != kFatalCount) return real_->Run(batch);
      if (fault == "memory") return absl::ResourceExhaustedError("pretended");
      while (fault == "hang") pause();
      absl::Status failure = ReadAddressEight(*batch.front());
      if (fault == "unseen") return engine::StageTimes();
      return failure;
    }

   private:
    absl::Status ReadAddressEight(plan::LaunchList list) {
      if (device_.info().id == "cpu") {
        device_.cpu_lost_ = true;
        return Pretended();
      }
      plan::Buffer& input = list.front().buffers[0];
      input = {reinterpret_cast<std::byte*>(8), input.size, /*on_device=*/true};
      return real_->Run(std::array{&std::as_const(list)}).status();
    }

    FaultyDevice& device_;
    const std::unique_ptr<engine::Lane> real_;
  };

  static absl::Status Pretended() { return absl::InternalError("an illegal memory access"); }

  const std::unique_ptr<engine::Device> real_;
  const std::string fault_;
  std::atomic<bool> cpu_lost_ = false;
};

}  // namespace
}  // namespace primd::test

int main(int argc, char** argv) {
  const char* const fault = std::getenv("FAULT");
  return primd::daemon::Main(argc, argv, [fault](std::unique_ptr<primd::engine::Device> real) {
    return std::make_unique<primd::test::FaultyDevice>(std::move(real),
                                                       fault == nullptr ? "" : fault);
  });
}

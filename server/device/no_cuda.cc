#include "server/device/devices.h"

namespace primd::device {

absl::StatusOr<int> CountCuda() { return absl::NotFoundError("this primd was built without CUDA"); }

absl::StatusOr<std::unique_ptr<engine::Device>> OpenCuda(int /*ordinal*/) {
  return CountCuda().status();
}

}  // namespace primd::device

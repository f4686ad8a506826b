#include "server/device/devices.h"

namespace primd::device {

absl::StatusOr<std::unique_ptr<engine::Device>> OpenCuda(int /*ordinal*/) {
  return absl::NotFoundError("this primd was built without CUDA");
}

}  // namespace primd::device

#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace primd {

// How a request was run.
struct Execution {
  std::string device;
  uint32_t batch_size = 0;  // The requests that shared its launch, itself included.
  std::chrono::duration<double> queue_time{};
  std::chrono::duration<double> run_time{};
  // The parts of run_time that the device spent on each stage.
  std::chrono::duration<double> transfer_in_time{};
  std::chrono::duration<double> kernel_time{};
  std::chrono::duration<double> transfer_out_time{};
  std::string transport{};   // "grpc" or "local".
  std::string request_id{};  // Which the server logs if the request is slow.
  std::string replica{};     // The address that the server advertises.
};

}  // namespace primd

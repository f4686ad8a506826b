// The libraries' headers, which lint.sh precompiles. They would take most of clang-tidy's time.
#pragma once

#include <gmock/gmock.h>
#include <grpcpp/grpcpp.h>

#include <algorithm>
#include <chrono>
#include <coroutine>
#include <filesystem>
#include <future>
#include <numeric>
#include <random>
#include <ranges>
#include <thread>
#include <variant>

#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "primd/v1/service.grpc.pb.h"

#pragma once

#include <google/protobuf/arena.h>

#include <array>
#include <cstdint>

#include "absl/status/statusor.h"
#include "primd/v1/stream.pb.h"
#include "server/protocol/planned_call.h"
#include "server/protocol/stream_metrics.h"

namespace primd::protocol {

// One request of a stream, and its response.
class TaggedCall : public PlannedCall {
 public:
  // Takes the request's contents.
  TaggedCall(const Backend& backend, const tenants::Tenant& tenant, v1::TaggedRequest& request,
             engine::Clock::time_point arrival);

  // The job may be submitted if this succeeds.
  absl::Status Translate();

  uint64_t tag() const { return tag_; }
  // The host memory that it holds until its response has left, as far as is known.
  uint64_t bytes() const { return bytes_; }

  // These are for when it has been answered.
  v1::TaggedResponse& response() { return response_; }
  void CountIn(StreamMetrics& metrics, engine::Clock::time_point now) const {
    metrics.Add(operation_, {id(), &tenant_, now - arrival_, outcome_, &execution(), local(),
                             request_.traceparent()});
  }

 protected:
  void set_bytes(uint64_t bytes) { bytes_ = bytes; }
  void Answer(const absl::StatusOr<engine::Execution>& outcome);

 private:
  // Holds all the parts of most responses but their elements.
  static constexpr size_t kArenaBytes = 1024;

  absl::Status TranslateOperation();

  v1::TaggedRequest request_;
  alignas(8) std::array<char, kArenaBytes> first_block_;
  google::protobuf::Arena arena_{first_block_.data(), first_block_.size()};
  v1::TaggedResponse& response_ = *google::protobuf::Arena::Create<v1::TaggedResponse>(&arena_);
  const tenants::Tenant& tenant_;
  const uint64_t tag_;
  const v1::TaggedRequest::OperationCase operation_;
  const engine::Clock::time_point arrival_;
  uint64_t bytes_ = 0;
  absl::Status outcome_;
};

}  // namespace primd::protocol

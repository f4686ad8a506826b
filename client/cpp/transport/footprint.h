#pragma once

#include <google/protobuf/message.h>

#include <string>

#include "absl/container/inlined_vector.h"
#include "primd/v1/operand.pb.h"

namespace primd::internal {

// What a message has to do with the things that a server keeps.
struct Footprint {
  static Footprint Of(const google::protobuf::Message& message);

  absl::InlinedVector<const v1::ArrayHandle*, 4> handles;  // They lie in the message.
  std::string for_name;                                    // Of an array that it makes.
  std::string replica;                                     // Likewise.
  bool makes_arrays = false;  // Other than for a result that overflows the response.
  bool shares = false;        // Whether it uses shared memory.
  // Whether it changes something that exists. A new array does not count, since one that no one
  // hears of goes with its lease. Nor does a fill that its id makes count once.
  bool writes = false;
};

}  // namespace primd::internal

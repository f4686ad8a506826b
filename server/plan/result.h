// What an operation gives, and where that goes.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>

#include "absl/status/status.h"
#include "base/contract.h"
#include "server/arrays/store.h"
#include "server/plan/operand.h"

namespace primd::plan {

// The places that a result can go.
struct Nowhere {};  // But to later operations.
struct ToNewArray {
  arrays::Clock::duration lease = kDefaultLease;
  bool shared = false;
};
struct ToResponse {
  Form form = Form::kBytes;
  std::optional<ToNewArray> overflow{};
  std::shared_ptr<const Value> room{};  // Shared memory, which takes the result if that fits.
};
struct Into {
  Operand slice;
};
using Placement = std::variant<Nowhere, ToResponse, ToNewArray, Into>;

struct Result {
  Result(const char* name, Placement where);

  // Gives the value its type and shape, and holds them against the elements that it goes into.
  absl::Status Describe(ElementType type, std::optional<Shape> shape);

  // For a result of elements like those of `source`: gives it their logical type, or this one.
  absl::Status Inherit(const Operand& source, std::shared_ptr<const arrays::LogicalType> logical);
  absl::Status Inherit(const Operand& source) { return Inherit(source, source->logical); }

  // Has a result that was meant for the response go into its `room`, if it has one and fits.
  void MoveIntoRoom();

  // The elements of a result that went to the response, once the plan has run.
  std::string TakeBytes();

  // Whether it goes anywhere, if only to a later operation.
  bool wanted() const { return goes<Nowhere>() == nullptr || value->buffer.on_device; }

  template <typename Place>
  const Place* goes() const {
    return std::get_if<Place>(&placement);
  }

  const char* field;  // In the response.
  Placement placement;
  std::shared_ptr<Value> value;
  bool charged = false;  // To the Budget.
  // The elements for the response are in one of these once the plan has run.
  std::string bytes;
  Buffer pending;  // Part of a larger host buffer.
};

}  // namespace primd::plan

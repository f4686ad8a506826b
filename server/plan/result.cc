#include "server/plan/result.h"

#include <utility>

#include "server/errors/error.h"

namespace primd::plan {

using errors::Error;
using errors::Reason;

Result::Result(const char* name, Placement where)
    : field(name),
      placement(std::move(where)),
      value(goes<Into>() != nullptr ? goes<Into>()->slice.value : std::make_shared<Value>()) {
  if (goes<ToNewArray>() != nullptr) value->buffer.on_device = true;
}

// NOLINTNEXTLINE(readability-make-member-function-const): it changes the value.
absl::Status Result::Describe(ElementType type, std::optional<Shape> shape) {
  const Into* into = goes<Into>();
  if (into == nullptr) {
    value->type = type;
    value->shape = std::move(shape);
    return absl::OkStatus();
  }
  if (value->type != type) {
    return Error(Reason::kInvalidType, into->slice.field, " holds ", NameOf(value->type),
                 "; it must hold ", NameOf(type));
  }
  const Value made{type, std::move(shape)};
  if (made.shape && made.count() != value->count()) {
    return Error(Reason::kInvalidShape, into->slice.field, " has ", value->count(),
                 " elements; it must have ", made.count());
  }
  return absl::OkStatus();
}

// NOLINTNEXTLINE(readability-make-member-function-const): it changes the value.
absl::Status Result::Inherit(const Operand& source,
                             std::shared_ptr<const arrays::LogicalType> logical) {
  if (logical == nullptr) return absl::OkStatus();
  if (goes<Into>() != nullptr && value->array != nullptr) {
    return source->IsPlain() ? absl::OkStatus()
                             : Unsuitable(source, "an array that exists cannot take those");
  }
  value->logical = std::move(logical);
  value->read_only = true;
  return absl::OkStatus();
}

void Result::MoveIntoRoom() {
  const auto* response = goes<ToResponse>();
  if (response == nullptr || response->room == nullptr) return;
  const Buffer room = response->room->shared_bytes;
  const bool aligned = reinterpret_cast<uintptr_t>(room.data) % SizeOf(value->type) == 0;
  if (!aligned || value->count() > room.size / SizeOf(value->type)) return;
  value->shared = response->room->shared;
  value->buffer = value->shared_bytes = room.Sub(0, value->bytes());
  placement = Into{{field, value}};
}

std::string Result::TakeBytes() {
  if (pending.size == 0) return std::move(bytes);
  return {reinterpret_cast<const char*>(pending.data), pending.size};
}

}  // namespace primd::plan

// The Translator's operands and placements.

#include <algorithm>
#include <span>
#include <utility>

#include "base/status_macros.h"
#include "base/text.h"
#include "server/protocol/fields.h"
#include "server/protocol/tables.h"
#include "server/protocol/translator.h"

namespace primd::protocol {

using errors::Error;
using errors::Reason;

absl::StatusOr<std::shared_ptr<arrays::Array>> Translator::Find(const v1::ArrayRef& reference,
                                                                const char* field) {
  PRIMD_ASSIGN_OR_RETURN(const auto known, ToReference(reference, field));
  auto array = backend_.store.FindUsable(plan_.tenant().name, known);
  if (!array.ok()) return errors::Prefixed(absl::StrCat(field, ": "), array.status());
  return array;
}

absl::StatusOr<plan::Slice> Translator::ToSlice(const v1::ArraySlice& slice, const char* field) {
  PRIMD_RETURN_IF_ERROR(CheckKnown(slice, field));
  PRIMD_ASSIGN_OR_RETURN(auto whole, Find(slice.array(), field));
  const bool read_only = whole->table != nullptr || whole->logical != nullptr;
  PRIMD_ASSIGN_OR_RETURN(arrays::Column part, PartOf(std::move(whole), slice, field));
  plan::Slice result{.array = std::move(part.array),
                     .offset = slice.offset(),
                     .logical = std::move(part.logical),
                     .read_only = read_only,
                     .sharing = slice.sharing()};
  if (slice.has_count()) result.count = slice.count();
  if (slice.has_version()) result.version = slice.version();
  return result;
}

absl::StatusOr<plan::Operand> Translator::ToShared(const plan::Declaration& declared,
                                                   const v1::SharedSlice& slice) {
  const char* const field = declared.field;
  PRIMD_RETURN_IF_ERROR(CheckKnown(slice, field));
  PRIMD_ASSIGN_OR_RETURN(const auto type, ToType(slice.type(), field, "'s shared type"));
  if (!type) return Missing(field, "'s shared type");
  auto region = backend_.regions.Find(plan_.tenant(), slice.region());
  if (!region.ok()) return errors::Prefixed(absl::StrCat(field, ": "), region.status());
  return plan::OperandFromShared(declared,
                                 {*std::move(region), *type, slice.offset_bytes(),
                                  slice.has_count() ? std::optional(slice.count()) : std::nullopt});
}

absl::StatusOr<plan::Operand> Translator::ToColumn(
    bool present, const v1::Operand& operand, const char* field,
    std::optional<kernels::ElementType> default_type) {
  if (!present) return Missing(field);
  PRIMD_RETURN_IF_ERROR(CheckKnown(operand, field));
  if (operand.has_logical() && !operand.has_resident())
    return Error(Reason::kInvalidValue, field, " has a logical type; only CreateTable gives one");
  const int forms = int{operand.storage_case() != v1::Operand::STORAGE_NOT_SET} +
                    int{!operand.ints().empty()} + int{!operand.uints().empty()} +
                    int{!operand.doubles().empty()};
  if (forms > 1) {
    return Error(Reason::kInvalidValue, field, " has ", forms,
                 " of data, resident, shared, step, ints, uints and doubles; it may have only one");
  }
  PRIMD_ASSIGN_OR_RETURN(const auto type, ToType(operand.type(), field, ".type"));
  const plan::Declaration declared{field, type ? type : default_type, SpanOf(operand.shape())};

  if (operand.has_step()) {
    PRIMD_RETURN_IF_ERROR(CheckKnown(operand.step(), field));
    if (type || !declared.shape.empty()) {
      return Error(Reason::kInvalidValue, field,
                   " is a step's result; it takes no type and no shape");
    }
    return plan_.EarlierResult(field, operand.step().index(), operand.step().field());
  }
  if (operand.has_resident()) {
    PRIMD_ASSIGN_OR_RETURN(const plan::Slice slice, ToSlice(operand.resident(), field));
    return plan::OperandFromSlice(declared, slice);
  }
  if (operand.has_shared()) return ToShared(declared, operand.shared());
  if (operand.storage_case() == v1::Operand::kData) {
    return plan::OperandFromBytes(declared, std::as_bytes(std::span(operand.data())));
  }
  if (!operand.doubles().empty()) return plan::OperandFromList(declared, SpanOf(operand.doubles()));
  if (!operand.uints().empty()) return plan::OperandFromList(declared, SpanOf(operand.uints()));
  return plan::OperandFromList(declared, SpanOf(operand.ints()));
}

absl::StatusOr<std::optional<plan::Operand>> Translator::ToOptionalColumn(
    bool present, const v1::Operand& operand, const char* field) {
  if (!present) return std::nullopt;
  return ToColumn(present, operand, field);
}

absl::StatusOr<plan::Operand> Translator::ToOperand(
    bool present, const v1::Operand& operand, const char* field,
    std::optional<kernels::ElementType> default_type) {
  absl::StatusOr<plan::Operand> column = ToColumn(present, operand, field, default_type);
  if (!column.ok() || (*column)->IsPlain()) return column;
  return Unsuitable(*column, "it must hold plain numbers");
}

absl::StatusOr<std::optional<plan::Operand>> Translator::ToOptionalOperand(
    bool present, const v1::Operand& operand, const char* field) {
  if (!present) return std::nullopt;
  return ToOperand(present, operand, field);
}

absl::StatusOr<plan::ToNewArray> Translator::ToNewArray(const v1::NewArray& options,
                                                        const char* field) {
  PRIMD_RETURN_IF_ERROR(CheckKnown(options, field));
  if (!options.replica().empty() && options.replica() != backend_.store.address()) {
    return Error(Reason::kOtherReplica, field, " is for the server at ", Quoted(options.replica()),
                 ", and this is ", backend_.store.address());
  }
  if (options.has_near()) {
    PRIMD_ASSIGN_OR_RETURN(const auto neighbour, Find(options.near(), field));
    PRIMD_RETURN_IF_ERROR(plan_.RequireDevice(field, neighbour->device));
  } else if (options.home_case() == v1::NewArray::kForName) {
    PRIMD_RETURN_IF_ERROR(arrays::CheckName("for_name", options.for_name()));
    plan_.set_first_choice(backend_.store.FirstChoiceFor(options.for_name()));
    if (const auto device = backend_.store.DeviceOfGroup(plan_.tenant().name, options.for_name()))
      PRIMD_RETURN_IF_ERROR(plan_.RequireDevice(field, *device));
  } else if (options.home_case() == v1::NewArray::kDevice) {
    const auto& engines = backend_.fleet.engines();
    const auto found = std::ranges::find(engines, options.device(), &engine::Engine::id);
    if (found == engines.end()) {
      return Error(Reason::kInvalidValue, field, ".device is ", Quoted(options.device()),
                   "; it must be the id of one of the server's devices");
    }
    PRIMD_RETURN_IF_ERROR(plan_.RequireDevice(field, found - engines.begin()));
  }
  PRIMD_ASSIGN_OR_RETURN(const arrays::Lease lease, ToLease(options.lease_seconds()));
  return plan::ToNewArray{lease.value_or(kDefaultLease)};
}

absl::StatusOr<plan::Placement> Translator::ToPlacement(const v1::Placement& placement,
                                                        const char* field, plan::Form form,
                                                        bool optional) {
  PRIMD_RETURN_IF_ERROR(CheckKnown(placement, field));
  if (placement.has_new_array()) return ToNewArray(placement.new_array(), field);
  if (placement.has_into()) {
    PRIMD_ASSIGN_OR_RETURN(const plan::Slice slice, ToSlice(placement.into(), field));
    PRIMD_ASSIGN_OR_RETURN(plan::Operand into, plan::OperandFromSlice({field}, slice));
    return plan::Into{std::move(into)};
  }
  if (placement.has_into_shared()) {
    PRIMD_ASSIGN_OR_RETURN(plan::Operand into, ToShared({field}, placement.into_shared()));
    return plan::Into{std::move(into)};
  }
  if (!placement.has_response() && (optional || in_run_)) return plan::Nowhere{};

  const v1::InResponse& wish = placement.response();
  PRIMD_RETURN_IF_ERROR(CheckKnown(wish, field));
  plan::ToResponse response;
  PRIMD_ASSIGN_OR_RETURN(response.form, ToForm(wish.form(), form));
  if (wish.has_overflow()) {
    PRIMD_ASSIGN_OR_RETURN(response.overflow, ToNewArray(wish.overflow(), field));
  }
  if (wish.has_room()) {
    if (in_run_) return Error(Reason::kInvalidValue, field, " has a room; in a Run it may not");
    PRIMD_ASSIGN_OR_RETURN(const plan::Operand room, ToShared({field}, wish.room()));
    response.room = room.value;
  }
  return response;
}

}  // namespace primd::protocol

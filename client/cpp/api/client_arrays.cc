// The client's calls that make, move, name and delete arrays.

#include <algorithm>
#include <chrono>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/text.h"
#include "client/cpp/api/perform.h"
#include "client/cpp/chunking/transfers.h"
#include "client/cpp/requests/exchange.h"
#include "client/cpp/routing/client_core.h"
#include "client/cpp/routing/placement.h"
#include "client/cpp/routing/room.h"
#include "client/cpp/routing/sharing.h"
#include "client/cpp/types/access.h"
#include "client/cpp/types/errors.h"
#include "primd/client.h"

namespace primd {
namespace {

using internal::Access;
using internal::CallSettings;
using internal::ClientCore;

v1::ArrayRef RefTo(const ArrayHandle& handle) {
  v1::ArrayRef reference;
  internal::SetHandle(handle, *reference.mutable_handle());
  return reference;
}

// Or its table would be.
absl::Status CheckNoColumn(const Array& array, const char* verb) {
  const internal::Description* description = Access::DescriptionOf(array);
  if (description == nullptr || !description->column) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("a column cannot be ", verb, " apart from its table; a copy of it can"));
}

absl::StatusOr<ArrayInfo> ToInfo(const v1::ArrayInfo& message) {
  PRIMD_ASSIGN_OR_RETURN(const ElementType type, internal::ToType(message.type()));
  ArrayInfo info{.handle = internal::ToHandle(message.handle()),
                 .name = message.name(),
                 .type = type,
                 .shape = {message.shape().begin(), message.shape().end()},
                 .version = message.version(),
                 .lease = std::nullopt,
                 .device = message.device(),
                 .accumulator = message.accumulator()};
  if (message.lease_seconds() != 0) info.lease.emplace(message.lease_seconds());
  if (message.has_logical()) info.logical = internal::ToLogicalType(message.logical());
  // One that a newer server has is at least not known to be saved.
  info.save_state = v1::SaveState_IsValid(message.save_state())
                        ? static_cast<SaveState>(message.save_state())
                        : SaveState::kFailing;
  info.save_detail = message.save_detail();
  if (message.checkpoint_time() != 0) {
    info.checkpoint.emplace(std::chrono::round<std::chrono::microseconds>(
        std::chrono::duration<double>(message.checkpoint_time())));
  }
  info.columns = message.table().column_count();
  info.table_bytes = message.table().bytes();
  for (int axis = 0; axis < message.sample_types_size(); ++axis) {
    PRIMD_ASSIGN_OR_RETURN(info.sample_types.emplace_back(),
                           internal::ToType(message.sample_types(axis)));
  }
  return info;
}

bool IsApart(const absl::Status& status) {
  return ReasonOf(status) == "OTHER_DEVICE" || ReasonOf(status) == "OTHER_REPLICA";
}

// Naming an array whose group is on another replica. No server can answer that, as each sees half.
absl::StatusOr<Array> NameFromAfar(ClientCore& core, const std::string& name, IfTaken if_taken,
                                   const std::string& address, const CallSettings& settings) {
  const uint64_t hold = if_taken == IfTaken::kReturnExisting ? internal::NewHold() : 0;
  const absl::StatusOr<v1::ArrayInfo> holder = core.directory().Find(name, hold, settings);
  if (!holder.ok() && !absl::IsNotFound(holder.status())) return holder.status();
  if (holder.ok() && if_taken == IfTaken::kReturnExisting) return core.Hold(*holder, hold);
  if (holder.ok() && if_taken == IfTaken::kFail) {
    return internal::Refusal(absl::StatusCode::kAlreadyExists, "NAME_TAKEN",
                             "another array is called " + Quoted(name));
  }
  return internal::Refusal(
      absl::StatusCode::kFailedPrecondition, "OTHER_REPLICA",
      absl::StrCat(
          "the group ", Quoted(internal::GroupOf(name)), " lives on ", Printable(address),
          ", and the array does not; choose another group, or upload it again for this name"));
}

}  // namespace

absl::StatusOr<Array> Client::Create(ElementType type, const Shape& shape, const NewArray& where,
                                     const CallOptions& call) const {
  return internal::Create(*core_, type, shape, where, CallSettings(call));
}

absl::StatusOr<Array> Client::Put(const Operand& values, const NewArray& where,
                                  const CallOptions& call) const {
  PRIMD_ASSIGN_OR_RETURN(const auto reader, Access::ReaderOf(values));
  if (reader) return internal::Put(*core_, *reader, where, CallSettings(call));
  if (const auto* shared = Access::As<SharedArray>(values)) {
    PRIMD_ASSIGN_OR_RETURN(Array copy, Create(shared->type(), shared->shape(), where, call));
    PRIMD_RETURN_IF_ERROR(Write(copy, values, call));
    return copy;
  }
  const auto* original = Access::As<Array>(values);
  if (original == nullptr)
    return absl::InvalidArgumentError("a step's result exists only in its Run");
  const NewArray home = internal::IsGiven(where) ? where : NewArray{.near = *original};
  if (original->logical() == nullptr) {
    PRIMD_ASSIGN_OR_RETURN(Array copy, Create(original->type(), original->shape(), home, call));
    absl::Status status = Write(copy, values, call);
    if (IsApart(status)) status = internal::Relay(*core_, *original, copy, CallSettings(call));
    PRIMD_RETURN_IF_ERROR(status);
    return copy;
  }
  // Only a new result takes on a logical type.
  const auto copy_of = [&](const Array& column, const NewArray& to) -> absl::StatusOr<Array> {
    const Operand size = std::vector<uint64_t>{column.size() * SizeOf(column.type())};
    PRIMD_ASSIGN_OR_RETURN(const MemcpyResult copy, Memcpy(column, {std::vector<uint64_t>{0}, size},
                                                           {.output_to = to}, call));
    return copy.output.array().Reshape(original->shape());
  };
  if (absl::StatusOr<Array> copy = copy_of(*original, home); !IsApart(copy.status())) return copy;
  // A table takes the labels along.
  PRIMD_ASSIGN_OR_RETURN(const Array anchor, Create(ElementType::kU8, {0}, home, call));
  const NewArray there{.near = anchor};
  PRIMD_ASSIGN_OR_RETURN(
      const Table table,
      PutTable({{"values", original->Reshape({original->size()})}}, there, call));
  return copy_of(table.columns().front().values, there);
}

absl::Status Client::Write(const Array& into, const Operand& values,
                           const CallOptions& call) const {
  return Perform(*core_, CallSettings(call), values, into).status();
}

absl::StatusOr<HostArray> Client::Get(const Array& array, const CallOptions& call) const {
  return Perform(*core_, CallSettings(call), array);
}

absl::Status Client::Read(const Array& array, const Writer& writer, const CallOptions& call) const {
  return Fetch(*core_, array, writer, CallSettings(call)).status();
}

absl::Status Client::Read(const Array& array, const HostBuffer& into,
                          const CallOptions& call) const {
  return Fetch(*core_, array, into, CallSettings(call)).status();
}

absl::StatusOr<SharedArray> Client::CreateShared(ElementType type, const Shape& shape,
                                                 const CallOptions& call) const {
  const CallSettings settings(call);
  auto bytes = static_cast<int64_t>(SizeOf(type));
  for (const uint64_t extent : shape) {
    if (!__builtin_mul_overflow(bytes, extent, &bytes)) continue;
    return absl::InvalidArgumentError(absl::StrCat("the shape is [", absl::StrJoin(shape, ", "),
                                                   "]; its size in bytes must fit in 63 bits"));
  }
  PRIMD_ASSIGN_OR_RETURN(auto region,
                         internal::AttachRegion(*core_, std::max<int64_t>(bytes, 1), settings));
  return Access::MakeShared(std::move(region), type, shape);
}

absl::Status Client::Read(const Array& array, const SharedArray& into,
                          const CallOptions& call) const {
  if (Access::ReplicaOf(into) != array.handle().address)
    return Read(array, HostBuffer{into.type(), into.bytes()}, call);
  internal::Exchange exchange(*core_, CallSettings(call), /*may_block=*/true);
  v1::ReadArrayRequest request;
  exchange.Set(array, into, request);
  return exchange.Call(request).status();
}

absl::StatusOr<Array> Client::Name(const Array& array, const std::string& name,
                                   const NameOptions& options, const CallOptions& call) const {
  PRIMD_RETURN_IF_ERROR(CheckNoColumn(array, "named"));
  const CallSettings settings(call);
  PRIMD_ASSIGN_OR_RETURN(const auto place, core_->directory().PlaceFor(name, settings));
  if (!place.address.empty() && place.address != array.handle().address)
    return NameFromAfar(*core_, name, options.if_taken, place.address, settings);

  v1::NameArrayRequest request;
  *request.mutable_array() = RefTo(array.handle());
  request.set_name(name);
  const uint64_t hold = internal::NewHold();
  request.set_hold(hold);
  request.set_if_taken(static_cast<v1::IfTaken>(options.if_taken));
  if (options.lease) request.set_lease_seconds(options.lease->count());
  PRIMD_ASSIGN_OR_RETURN(const auto response, core_->Call(std::move(request), settings));
  const v1::ArrayInfo& named = response.array();
  if (named.handle().id() != array.handle().id) return core_->Hold(named, hold);
  // Others may have it open from now on, so it is not this client's to delete even if it is
  // replaced.
  Access::LeaseOf(array)->Disown(internal::LeaseLength(named), hold, internal::IsSaved(named));
  return Access::MakeArray(Access::LeaseOf(array), named);
}

absl::StatusOr<Array> Client::Open(const std::string& name, const CallOptions& call) const {
  const uint64_t hold = internal::NewHold();
  PRIMD_ASSIGN_OR_RETURN(const auto info, core_->directory().Find(name, hold, CallSettings(call)));
  return core_->Hold(info, hold);
}

absl::StatusOr<Array> Client::Open(const ArrayHandle& handle, const CallOptions& call) const {
  const uint64_t hold = internal::NewHold();
  PRIMD_ASSIGN_OR_RETURN(const v1::ArrayInfo info,
                         core_->directory().Find(handle, hold, CallSettings(call)));
  return core_->Hold(info, hold);
}

absl::StatusOr<Array> Client::TakeOver(const ArrayHandle& handle, const CallOptions& call) const {
  v1::GetArrayRequest request;
  *request.mutable_array() = RefTo(handle);
  const uint64_t hold = internal::NewHold();
  request.set_hold(hold);
  request.set_take_over(true);
  PRIMD_ASSIGN_OR_RETURN(const auto response, core_->Call(std::move(request), CallSettings(call)));
  return core_->Hold(response.array(), hold);
}

absl::StatusOr<ArrayInfo> Client::Describe(const Array& array, const CallOptions& call) const {
  PRIMD_ASSIGN_OR_RETURN(const v1::ArrayInfo info,
                         core_->directory().Find(array.handle(), /*hold=*/0, CallSettings(call)));
  return ToInfo(info);
}

absl::StatusOr<std::vector<ArrayInfo>> Client::List(const std::string& name_prefix,
                                                    const CallOptions& call) const {
  PRIMD_ASSIGN_OR_RETURN(Listing listing, ListAvailable(name_prefix, call));
  PRIMD_RETURN_IF_ERROR(listing.silence);
  return std::move(listing.arrays);
}

absl::StatusOr<Listing> Client::ListAvailable(const std::string& name_prefix,
                                              const CallOptions& call) const {
  PRIMD_ASSIGN_OR_RETURN(const auto listed,
                         core_->directory().List(name_prefix, CallSettings(call)));
  Listing listing{{}, listed.silence};
  for (const v1::ArrayInfo& info : listed.arrays) {
    PRIMD_ASSIGN_OR_RETURN(listing.arrays.emplace_back(), ToInfo(info));
  }
  return listing;
}

absl::StatusOr<ArrayInfo> Client::AcceptCheckpoint(const Array& array,
                                                   const CallOptions& call) const {
  v1::AcceptCheckpointRequest request;
  *request.mutable_array() = RefTo(array.handle());
  PRIMD_ASSIGN_OR_RETURN(const auto response, core_->Call(std::move(request), CallSettings(call)));
  return ToInfo(response.array());
}

absl::StatusOr<std::vector<ArrayInfo>> Client::DeleteNamed(const std::string& name,
                                                           const CallOptions& call) const {
  const CallSettings settings(call);
  PRIMD_ASSIGN_OR_RETURN(const auto found, core_->directory().FindAll(name, /*hold=*/0, settings));
  // By name, since it may have been given to another array by now.
  v1::DeleteArrayRequest request;
  request.mutable_array()->set_name(name);
  std::vector<ArrayInfo> deleted;
  for (const v1::ArrayInfo& info : found) {
    const auto route = internal::Route::To(core_->router(), info.handle().address());
    PRIMD_RETURN_IF_ERROR(route.Call(request, settings).status());
    PRIMD_ASSIGN_OR_RETURN(deleted.emplace_back(), ToInfo(info));
  }
  return deleted;
}

absl::Status Client::Delete(const Array& array, const CallOptions& call) const {
  PRIMD_RETURN_IF_ERROR(CheckNoColumn(array, "deleted"));
  v1::DeleteArrayRequest request;
  *request.mutable_array() = RefTo(array.handle());
  return core_->Call(std::move(request), CallSettings(call)).status();
}

}  // namespace primd

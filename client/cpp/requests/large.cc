#include "client/cpp/requests/large.h"

#include <algorithm>
#include <utility>

#include "client/cpp/chunking/host_sink.h"
#include "client/cpp/chunking/transfers.h"
#include "client/cpp/requests/exchange.h"
#include "client/cpp/types/access.h"

namespace primd::internal {

absl::StatusOr<Output> Place(ClientCore& core, HostArray result, const Placement& placement,
                             const CallSettings& settings) {
  if (std::holds_alternative<std::monostate>(placement) ||
      std::holds_alternative<ToHost>(placement))
    return Output(std::move(result));
  if (const auto* where = std::get_if<NewArray>(&placement)) {
    PRIMD_ASSIGN_OR_RETURN(const auto reader, Access::ReaderOf(result));
    PRIMD_ASSIGN_OR_RETURN(Array made, Put(core, reader.value_or(Reader()), *where, settings));
    return Output(std::move(made));
  }
  if (const auto* into = std::get_if<Array>(&placement)) {
    PRIMD_ASSIGN_OR_RETURN(
        Array written, InOneRequest<v1::WriteArrayRequest>(core, settings, Operand(result), *into));
    return Output(std::move(written));
  }
  const auto* shared = std::get_if<SharedArray>(&placement);
  HostSink sink(shared != nullptr ? HostBuffer{shared->type(), shared->bytes()} : placement);
  PRIMD_RETURN_IF_ERROR(sink.Begin(result.type(), result.shape()));
  PRIMD_RETURN_IF_ERROR(sink.Store(0, result.bytes()));
  return shared != nullptr ? Output(shared->Reshape(result.shape())) : sink.Take();
}

}  // namespace primd::internal

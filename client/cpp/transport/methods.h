// The service's unary methods. The type of a request is what names its method.
#pragma once

#include <utility>

#include "primd/v1/service.pb.h"

namespace primd::internal {

// Only their types are used.
v1::ScanResponse ResponseOf(const v1::ScanRequest&);
v1::HistogramResponse ResponseOf(const v1::HistogramRequest&);
v1::MemcpyResponse ResponseOf(const v1::MemcpyRequest&);
v1::SelectResponse ResponseOf(const v1::SelectRequest&);
v1::QuantileResponse ResponseOf(const v1::QuantileRequest&);
v1::RunResponse ResponseOf(const v1::RunRequest&);
v1::CreateArrayResponse ResponseOf(const v1::CreateArrayRequest&);
v1::WriteArrayResponse ResponseOf(const v1::WriteArrayRequest&);
v1::ReadArrayResponse ResponseOf(const v1::ReadArrayRequest&);
v1::ShareArrayResponse ResponseOf(const v1::ShareArrayRequest&);
v1::GetArrayResponse ResponseOf(const v1::GetArrayRequest&);
v1::ListArraysResponse ResponseOf(const v1::ListArraysRequest&);
v1::CreateTableResponse ResponseOf(const v1::CreateTableRequest&);
v1::NameArrayResponse ResponseOf(const v1::NameArrayRequest&);
v1::AcceptCheckpointResponse ResponseOf(const v1::AcceptCheckpointRequest&);
v1::RenewArraysResponse ResponseOf(const v1::RenewArraysRequest&);
v1::DeleteArrayResponse ResponseOf(const v1::DeleteArrayRequest&);
v1::ReleaseArraysResponse ResponseOf(const v1::ReleaseArraysRequest&);
v1::GetInfoResponse ResponseOf(const v1::GetInfoRequest&);
v1::GetTicketResponse ResponseOf(const v1::GetTicketRequest&);

template <typename Request>
using ResponseTo = decltype(ResponseOf(std::declval<Request>()));

// Where a request and its response lie in the messages of a stream. Not every method has a place.
template <typename Request>
struct OnStream;

#define PRIMD_ON_STREAM(Name, field)                                                  \
  template <>                                                                         \
  struct OnStream<v1::Name##Request> {                                                \
    static auto& In(v1::TaggedRequest& tagged) { return *tagged.mutable_##field(); }  \
    static auto& In(v1::TaggedResponse& tagged) { return *tagged.mutable_##field(); } \
  }
PRIMD_ON_STREAM(Scan, scan);
PRIMD_ON_STREAM(Histogram, histogram);
PRIMD_ON_STREAM(Memcpy, memcpy);
PRIMD_ON_STREAM(Select, select);
PRIMD_ON_STREAM(Quantile, quantile);
PRIMD_ON_STREAM(Run, run);
PRIMD_ON_STREAM(CreateArray, create_array);
PRIMD_ON_STREAM(WriteArray, write_array);
PRIMD_ON_STREAM(ReadArray, read_array);
#undef PRIMD_ON_STREAM

template <typename Request>
concept Streamable = requires { sizeof(OnStream<Request>); };

}  // namespace primd::internal

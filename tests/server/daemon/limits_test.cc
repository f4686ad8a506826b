// Input at each limit, and just past it. The daemon has its default limits where a test can reach
// them, and too little memory to do what they forbid.

#include <gmock/gmock.h>

#include <future>
#include <list>
#include <regex>
#include <thread>

#include "absl/strings/str_cat.h"
#include "primd/v1/service.grpc.pb.h"
#include "tests/support/outputs.h"
#include "tests/support/relay.h"
#include "tests/support/stubs.h"

namespace primd::test {
namespace {

using enum absl::StatusCode;

// A sanitizer holds on to what is freed, so only a plain build shows what the daemon needs.
#ifdef NDEBUG_SANITIZER
constexpr bool kMemoryCounts = false;
#else
constexpr bool kMemoryCounts = true;
#endif

std::string Repeated(const std::string& text, size_t times) {
  std::string all;
  for (size_t i = 0; i < times; ++i) all += text;
  return all;
}

class Limits : public testing::Test {
 protected:
  using Stream = grpc::ClientReaderWriter<v1::StreamRequest, v1::StreamResponse>;

  void Start(Words flags = {}) {
    flags.emplace_back("--device=cpu");
    // The cap counts whole stacks, of which each lane has one for each core.
    setenv("OMP_NUM_THREADS", "2", /*replace=*/1);
    daemon_ = std::make_unique<SharingDaemon>(flags);
    channel_ = OwnChannel(daemon_->address());
    client_ =
        std::make_unique<Client>(ValueOf(Client::Connect(daemon_->address(), {.retries = 0})));
    info_ = ValueOf(client_->GetInfo());
    if (kMemoryCounts) daemon_->CapMemory(400 << 20);
    idle_bytes_ = daemon_->PeakResidentBytes();
  }

  void ExpectGrowthUnder(uint64_t bytes) const {
    if (!kMemoryCounts) return;
    EXPECT_LT(daemon_->PeakResidentBytes(), idle_bytes_ + bytes);
  }

  void AwaitRefusal() const {
    const std::regex refused(R"(primd_requests_total\{[^}]*RESOURCE_EXHAUSTED[^}]*\} [1-9])");
    while (!std::regex_search(daemon_->Scrape(), refused)) std::this_thread::yield();
  }

  void TearDown() override {
    for (grpc::ClientContext& context : contexts_) context.TryCancel();
    if (daemon_) ExpectOk(client_->Scan(std::vector{1}).status());
  }

  absl::Status Raw(const std::string& method, const std::string& bytes) const {
    return CallRaw(channel_, "/primd.v1.PrimdService/" + method, bytes).status();
  }
  template <typename Request>
  absl::Status Send(const std::string& method, const std::string& text) const {
    return Raw(method, Parse<Request>(text).SerializeAsString());
  }

  // It queues twice as many, with its result.
  absl::Status ScanBytes(size_t bytes) const {
    return Send<v1::ScanRequest>(
        "Scan", "result_type: ELEMENT_TYPE_U8 input { type: ELEMENT_TYPE_U8 data: '" +
                    std::string(bytes, 'x') + "' }");
  }

  std::unique_ptr<Stream> OpenStream() {
    return v1::PrimdService::NewStub(channel_)->Stream(&contexts_.emplace_back());
  }

  // How a stream ends that gets this one message.
  absl::Status Streamed(const v1::StreamRequest& message) {
    const std::unique_ptr<Stream> stream = OpenStream();
    stream->WriteLast(message, {});
    for (v1::StreamResponse response; stream->Read(&response);) {
    }
    const grpc::Status end = stream->Finish();
    return {static_cast<absl::StatusCode>(end.error_code()), end.error_message()};
  }

  std::unique_ptr<SharingDaemon> daemon_;
  std::shared_ptr<grpc::Channel> channel_;
  std::unique_ptr<Client> client_;
  ServerInfo info_;
  uint64_t idle_bytes_ = 0;
  std::list<grpc::ClientContext> contexts_;
};

TEST_F(Limits, AMessage) {
  Start();
  v1::ListArraysRequest request;
  request.set_name_prefix(std::string(info_.limits.max_message_bytes - 5, 'x'));
  ASSERT_EQ(request.ByteSizeLong(), 64 << 20);
  ExpectOk(Raw("ListArrays", request.SerializeAsString()));
  request.mutable_name_prefix()->push_back('x');
  EXPECT_THAT(Raw("ListArrays", request.SerializeAsString()),
              FailsWith(kResourceExhausted, "67108864"));
}

TEST_F(Limits, AMessageThatWouldSwellAsItIsParsed) {
  Start();
  const std::string empty_histogram("\x0a\x02\x12\x00", 4);  // A step of a Run: two parts.
  EXPECT_THAT(Raw("Run", Repeated(empty_histogram, 1 << 19)),
              FailsWith(kResourceExhausted, "max_steps"));
  for (const size_t steps : {(1 << 19) + 1, 1 << 24})
    EXPECT_THAT(Raw("Run", Repeated(empty_histogram, steps)),
                FailsWith(kResourceExhausted, "more than 1048576"));
  // Unknown fields, and a known one in the wrong encoding.
  for (const char* field : {"\x78\x01", "\x08\x01"})
    EXPECT_THAT(Raw("Run", Repeated(field, 1 << 24)),
                FailsWith(kResourceExhausted, "more than 1048576"));
}

TEST_F(Limits, AMessageThatIsNone) {
  Start();
  for (const std::string& bytes : {std::string("\x0a\x7f"), Repeated("{", 3 << 20)})
    EXPECT_THAT(Raw("Scan", bytes), FailsWith(kInvalidArgument, "not a primd.v1.ScanRequest"));
  EXPECT_THAT(Raw("Stream", "\x0a\x7f"),
              FailsWith(kInvalidArgument, "not a primd.v1.StreamRequest"));
}

TEST_F(Limits, BinsAndSteps) {
  Start();
  const auto histogram = [this](const std::string& rest) {
    return Send<v1::HistogramRequest>("Histogram",
                                      "samples { ints: 1 } counts_to { new_array {} } " + rest);
  };
  const auto too_many = FailsWith(kResourceExhausted, "67108864");
  EXPECT_THAT(histogram("bins { count: 67108865 }"), too_many);
  EXPECT_THAT(histogram("bins { count: 8192 } y_samples { ints: 1 } y_bins { count: 8193 }"),
              too_many);
  EXPECT_THAT(client_->Histogram(std::vector{1 << 26}, {.integers = IntegerBins()}), too_many);
  const std::string step = "steps { scan { input { ints: 1 } } } ";
  ExpectOk(Send<v1::RunRequest>("Run", Repeated(step, 64)));
  EXPECT_THAT(Send<v1::RunRequest>("Run", Repeated(step, 65)),
              FailsWith(kResourceExhausted, "max_steps is 64"));
}

TEST_F(Limits, MemoryOfEachKind) {
  Start();
  const auto create = [this](uint64_t bytes) { return client_->Create(ElementType::kU8, {bytes}); };
  EXPECT_THAT(create(info_.devices[0].max_array_bytes + 1),
              FailsWith(kResourceExhausted, "max_array_bytes"));
  EXPECT_THAT(create(info_.limits.max_touched_bytes + 1),
              FailsWith(kResourceExhausted, "max_touched_bytes"));
  EXPECT_THAT(client_->CreateShared(ElementType::kU8, {info_.limits.max_region_bytes + 1}),
              FailsWith(kResourceExhausted, "max_region_bytes"));
  if (kMemoryCounts) {  // It is within the limits, but not within the cap.
    EXPECT_EQ(ReasonOf(create(1 << 30).status()), "OUT_OF_MEMORY");
  }
  const Array bytes = ValueOf(create(8 << 20));
  EXPECT_THAT(Send<v1::ScanRequest>(
                  "Scan", absl::StrCat("input { resident { array { handle { instance_id: '",
                                       info_.instance_id, "' id: ", bytes.handle().id, " } } } }")),
              FailsWith(kResourceExhausted, "max_message_bytes"));
}

TEST_F(Limits, QueuedBytesAndTheNumbersOfArraysAndRegions) {
  Start({"--max-queued-bytes=4KiB", "--max-arrays=1", "--max-regions=1"});
  EXPECT_THAT(ScanBytes(2049), FailsWith(kResourceExhausted, "max_queued_bytes is 4096"));
  ExpectOk(ScanBytes(2048));
  while (daemon_->Metric("primd_queued_requests") != 0) std::this_thread::yield();
  const Array array = ValueOf(client_->Create(ElementType::kU8, {1}));
  EXPECT_THAT(client_->Create(ElementType::kU8, {1}),
              FailsWith(kResourceExhausted, "max_arrays is 1"));
  const SharedArray region = ValueOf(client_->CreateShared(ElementType::kU8, {1}));
  EXPECT_THAT(client_->CreateShared(ElementType::kU8, {1}),
              FailsWith(kResourceExhausted, "max_regions is 1"));
  // What a request carries besides its elements counts too.
  EXPECT_THAT(Send<v1::ReadArrayRequest>(
                  "ReadArray", absl::StrCat("slice { array { handle { instance_id: '",
                                            info_.instance_id, "' id: ", array.handle().id,
                                            " address: '", std::string(5000, 'x'), "' } } }")),
              FailsWith(kResourceExhausted, "max_queued_bytes"));
}

TEST_F(Limits, ATenantsQueuedBytes) {
  Start({"--max-tenant-queued-bytes=4KiB"});
  EXPECT_THAT(ScanBytes(2049), FailsWith(kResourceExhausted, "max_tenant_queued_bytes is 4096"));
  ExpectOk(ScanBytes(2048));
  while (daemon_->Metric("primd_queued_requests") != 0) std::this_thread::yield();
}

TEST_F(Limits, StreamsAndTheirMessages) {
  Start({"--max-streams=3"});
  v1::StreamRequest message;
  for (int i = 0; i < 4096; ++i) message.add_requests();
  ExpectOk(Streamed(message));
  message.add_requests();
  EXPECT_THAT(Streamed(message), FailsWith(kResourceExhausted, "max_stream_requests is 4096"));

  std::list<std::unique_ptr<Stream>> open;
  for (v1::StreamResponse limits; open.size() < 3;)
    ASSERT_TRUE(open.emplace_back(OpenStream())->Read(&limits));
  EXPECT_THAT(Streamed({}), FailsWith(kResourceExhausted, "max_streams is 3"));
}

TEST_F(Limits, AMessageThatWaitsForItsStreamCountsAtItsSizeInMemory) {
  Start({"--max-message-bytes=4MiB", "--max-buffered-bytes=16MiB", "--max-queued-requests=16"});
  v1::StreamRequest message;
  for (int i = 0; i < 1000; ++i) message.add_requests();  // The window holds one at a time.
  const std::vector<int64_t> ones(3 << 20, 1);
  message.add_requests()->mutable_scan()->mutable_input()->mutable_ints()->Add(ones.begin(),
                                                                               ones.end());
  EXPECT_THAT(Streamed(message), FailsWith(kResourceExhausted, "max_buffered_bytes"));
}

TEST_F(Limits, MessagesThatNeverEnd) {
  Start({"--max-message-bytes=8MiB", "--max-buffered-bytes=32MiB"});
  const std::string message(8 << 20, 'x');
  std::list<std::future<absl::Status>> calls;
  std::list<Relay> relays;
  std::vector<std::shared_ptr<grpc::Channel>> channels;
  while (channels.size() < 40) {  // All connect first, since later they would be turned away.
    channels.push_back(OwnChannel(relays.emplace_back(PortOf(daemon_->address())).address()));
    ASSERT_EQ(HealthAt(channels.back()), "SERVING");
  }
  for (Relay& relay : relays) {
    relay.AllowOnly(7 << 20);
    const auto& call =
        calls.emplace_back(std::async(std::launch::async, [&, channel = channels[calls.size()]] {
          return CallRaw(channel, "/primd.v1.PrimdService/Scan", message).status();
        }));
    while (!relay.stalled() &&
           call.wait_for(std::chrono::milliseconds(1)) != std::future_status::ready) {
    }
  }
  ExpectGrowthUnder(128 << 20);  // Each offered 7 MiB.
  relays.clear();
  // Until gRPC has let go of their bytes, it turns new connections away.
  while (HealthAt(OwnChannel(daemon_->address())) != "SERVING") std::this_thread::yield();
  client_ = std::make_unique<Client>(ValueOf(Client::Connect(daemon_->address())));
}

TEST_F(Limits, ListsThatAClientDoesNotReadLeaveRoomForOthers) {
  Start({"--max-message-bytes=4MiB", "--max-buffered-bytes=64MiB"});
  for (int i = 0; i < 900; ++i)
    ValueOf(client_->Name(ValueOf(client_->Create(ElementType::kU8, {1})),
                          std::string(250, 'x') + std::to_string(i)));
  Relay relay(PortOf(daemon_->address()));
  const Client deaf = ValueOf(Client::Connect(relay.address(), {.retries = 0}));
  ValueOf(deaf.List());
  relay.HoldResponses();
  std::list<std::jthread> listings;
  for (int i = 0; i < 400; ++i)
    listings.emplace_back(
        [&deaf](std::stop_token stop) { deaf.List("", {.stop = std::move(stop)}).IgnoreError(); });
  AwaitRefusal();
  EXPECT_EQ(ValueOf(client_->List()).size(), 900);
  relay.Cut();
}

TEST_F(Limits, ReadsThatAClientDoesNotReadLeaveRoomForOthers) {
  Start({"--max-message-bytes=4MiB", "--max-queued-bytes=32MiB"});
  const Array array = ValueOf(client_->Create(ElementType::kU8, {2 << 20}));
  Relay relay(PortOf(daemon_->address()));
  const Client deaf = ValueOf(Client::Connect(relay.address(), {.streams = false, .retries = 0}));
  for (int i = 0; i < 16; ++i) ValueOf(deaf.GetInfo());  // Opens its connections.
  relay.HoldResponses();
  std::list<std::jthread> reads;
  for (int i = 0; i < 100; ++i)
    reads.emplace_back(
        [&](std::stop_token stop) { deaf.Get(array, {.stop = std::move(stop)}).IgnoreError(); });
  AwaitRefusal();
  ExpectOk(client_->Get(array).status());
  relay.Cut();
}

TEST_F(Limits, BinsForWhichTheHostHasNoMemoryFailOnlyTheirRequest) {
  if (!kMemoryCounts) GTEST_SKIP() << "a sanitizer needs more address space than the cap leaves";
  Start();
  const auto huge =
      client_->Histogram(std::vector{0.5}, {1 << 26, {{0, 1}}}, {.counts_to = NewArray()});
  EXPECT_EQ(ReasonOf(huge.status()), "OUT_OF_MEMORY");
}

TEST_F(Limits, ACompressedMessage) {
  if (grpc::Version() < "1.83") GTEST_SKIP() << "this gRPC may inflate it first";
  Start({"--max-message-bytes=1MiB"});
  grpc::ClientContext context;
  context.set_compression_algorithm(GRPC_COMPRESS_GZIP);
  v1::ListArraysRequest request;
  request.mutable_name_prefix()->resize(64 << 20, 'x');
  v1::ListArraysResponse response;
  EXPECT_EQ(
      v1::PrimdService::NewStub(channel_)->ListArrays(&context, request, &response).error_code(),
      grpc::RESOURCE_EXHAUSTED);
  ExpectGrowthUnder(32 << 20);
}

TEST_F(Limits, Connections) {
  if (grpc::Version() < "1.62") GTEST_SKIP() << "this gRPC cannot count connections";
  Start({"--max-connections=2"});
  EXPECT_EQ(HealthAt(channel_), "SERVING");
  EXPECT_EQ(HealthAt(OwnChannel(daemon_->address())), "UNAVAILABLE");
  channel_.reset();
  while (HealthAt(OwnChannel(daemon_->address())) != "SERVING") std::this_thread::yield();
}

TEST_F(Limits, CallsOnAConnection) {
  Start({"--max-calls-per-connection=1"});
  const std::unique_ptr<Stream> stream = OpenStream();
  v1::StreamResponse limits;
  ASSERT_TRUE(stream->Read(&limits));
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + std::chrono::milliseconds(200));
  v1::GetInfoResponse info;
  EXPECT_EQ(v1::PrimdService::NewStub(channel_)->GetInfo(&context, {}, &info).error_code(),
            grpc::DEADLINE_EXCEEDED);
  contexts_.back().TryCancel();
  EXPECT_EQ(stream->Finish().error_code(), grpc::CANCELLED);
  ExpectOk(Raw("GetInfo", ""));
}

}  // namespace
}  // namespace primd::test

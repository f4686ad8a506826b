// From requests, through plans, to the CPU device and back. An input is a StreamRequest as text,
// whose requests run in order. Arrays are named "1", "2" and so on as they appear, and every
// region's id stands for the one region of shared memory.

#include <fcntl.h>
#include <google/protobuf/text_format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <future>
#include <memory>
#include <string>

#include "base/check.h"
#include "base/text.h"
#include "server/device/devices.h"
#include "server/protocol/tagged_call.h"
#include "tests/fuzz/message_mutator.h"

namespace primd::test {
namespace {

using google::protobuf::TextFormat;

constexpr size_t kRegionBytes = 4096;
// Small, so that inputs of a few hundred bytes reach every limit, and are cut into pieces.
constexpr plan::Limits kLimits{.max_message_bytes = 1 << 14,
                               .max_bins = 1 << 12,
                               .max_steps = 8,
                               .max_touched_bytes = 1 << 18};

class Call final : public protocol::TaggedCall {
 public:
  using TaggedCall::TaggedCall;

  void RunOn(engine::Fleet& fleet) {
    const std::future done = done_.get_future();
    const absl::Status planned = Translate();
    planned.ok() ? fleet.Submit(*this) : Finish(planned);
    done.wait();
  }

  void Finish(const absl::StatusOr<engine::Execution>& outcome) override {
    Answer(outcome);
    std::promise(std::move(done_)).set_value();
  }

 private:
  std::promise<void> done_;
};

struct Server {
  Server() {
    const Descriptor file(memfd_create("fuzz", MFD_ALLOW_SEALING));
    PRIMD_CHECK(ftruncate(file.get(), kRegionBytes) == 0 &&
                fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) == 0);
    region = regions.Find(tenant, regions.Attach(tenant, file, kRegionBytes).value()).value();
  }

  void Serve(v1::StreamRequest& requests) {
    std::ranges::fill(region->bytes, std::byte{0});
    arrays::Store store({"instance"});
    const state::Keeper keeper(store);
    const protocol::Backend backend{*fleet, store, keeper, regions, *guard, transport, kLimits, {}};
    for (v1::TaggedRequest& request : *requests.mutable_requests()) {
      Call call(backend, tenant, request, engine::Clock::now());
      call.RunOn(*fleet);
      const v1::TaggedResponse& response = call.response();
      const v1::Failure& failure = response.failure();
      PRIMD_CHECK(response.ByteSizeLong() <= kLimits.max_message_bytes);
      PRIMD_CHECK(response.has_failure() == !failure.reason().empty());
      PRIMD_CHECK(Printable(failure.message()) == failure.message());
      for (const arrays::Entry& entry : store.List(tenant.name, "", 0, 100)) {
        PRIMD_CHECK(store
                        .Name(tenant.name, store.HandleOf(*entry.array),
                              std::to_string(entry.array->id), arrays::IfTaken::kFail, std::nullopt)
                        .ok());
      }
    }
  }

  const tenants::Tenant& tenant = tenants::Tenant::Default();
  const std::unique_ptr<engine::Device> cpu = device::OpenCpu();
  const std::unique_ptr<engine::Fleet> fleet =
      engine::Fleet::Create(
          {cpu.get()},
          {.engine = {.lanes = 1, .batch = {.bytes = 1 << 12}, .max_piece_bytes = 1 << 10},
           .max_load = {4, 1 << 18},
           .max_array_bytes = 1 << 16})
          .value();
  arrays::RegionTable regions{arrays::RegionTable::Limits()};
  const std::unique_ptr<guard::Guard> guard = guard::Guard::Create({}).value();
  protocol::TransportPools transport{protocol::TransportPools::Limits()};
  std::shared_ptr<const arrays::SharedRegion> region;
};

v1::StreamRequest ParseText(const std::string& text) {
  v1::StreamRequest requests;
  PRIMD_CHECK(TextFormat::ParseFromString(text, &requests));
  return requests;
}

}  // namespace
}  // namespace primd::test

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static primd::test::Server server;
  const std::string text(data, data + size);
  primd::v1::StreamRequest requests = primd::test::ParseText(text);
  for (google::protobuf::Message* part : primd::test::PartsOf(requests)) {
    if (auto* slice = dynamic_cast<primd::v1::SharedSlice*>(part))
      slice->set_region(server.region->id);
  }
  server.Serve(requests);
  PRIMD_CHECK(server.fleet->health().ok() && server.fleet->admission().load().requests == 0 &&
              server.fleet->engines()[0]->heap().blocks().used() == 0);
  return 0;
}

// Every input comes from here or from the seeds, so every input parses.
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most, unsigned seed) {
  primd::v1::StreamRequest requests = primd::test::ParseText({data, data + size});
  std::mt19937_64 random(seed);
  primd::test::Mutate(requests, random);
  google::protobuf::TextFormat::Printer printer;
  printer.SetSingleLineMode(true);
  printer.SetUseShortRepeatedPrimitives(true);
  std::string text;
  if (!printer.PrintToString(requests, &text) || text.size() > most) return size;
  return std::ranges::copy(text, data).out - data;
}

// The requests of one input, and then those of another.
extern "C" size_t LLVMFuzzerCustomCrossOver(const uint8_t* first, size_t first_size,
                                            const uint8_t* second, size_t second_size, uint8_t* out,
                                            size_t most, unsigned /*seed*/) {
  if (first_size + second_size > most) return 0;
  return std::copy_n(second, second_size, std::copy_n(first, first_size, out)) - out;
}

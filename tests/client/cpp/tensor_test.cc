// Tensors on the host, with the CPU device. Those on a GPU take the same way, and the Python
// package's tests have them.

#include <gmock/gmock.h>

#include <vector>

#include "tests/support/outputs.h"

namespace primd::test {
namespace {

class Tensors : public testing::Test {
 protected:
  static Tensor Of(std::vector<int64_t>& values) {
    return {reinterpret_cast<std::byte*>(values.data()), ElementType::kI64, {values.size()}};
  }
  int64_t SumOf(const Array& array) const {
    const ScanResult sums = ValueOf(client_.Scan(array));
    return sums.output.values<int64_t>().back();
  }

  SharingDaemon daemon_{{"--device=cpu,cpu"}};
  Client client_ = ValueOf(Client::Connect(daemon_.address()));
};

TEST_F(Tensors, GetWhatCallsWroteOnlyOnceTheyAreUnstaged) {
  std::vector<int64_t> values = {1, 2, 3};
  StagedTensor staged = ValueOf(client_.Stage(Of(values), {.written = true}));
  ExpectOk(client_.Scan(staged.array, {.output_to = staged.array}).status());
  EXPECT_THAT(values, testing::ElementsAre(1, 2, 3));
  ExpectOk(client_.Unstage(std::move(staged)));
  EXPECT_THAT(values, testing::ElementsAre(1, 3, 6));
}

TEST_F(Tensors, ReuseAStageOnlyAfterASuccess) {
  std::vector<int64_t> values = {1};
  const auto stage = [&] { return ValueOf(client_.Stage(Of(values))); };
  const StagedTensor first = stage();
  ExpectOk(client_.Unstage(first));
  EXPECT_EQ(stage().array.handle().id, first.array.handle().id);
  EXPECT_NE(stage().array.handle().id, first.array.handle().id);
}

TEST_F(Tensors, AreStagedOnTheDeviceOfTheArrayThatTheyAreUsedWith) {
  std::vector<int64_t> indices = {1};
  for (const ServerInfo::Device& device : ValueOf(client_.GetDevices())) {
    const Array source = ValueOf(client_.Put(std::vector{4, 5}, {.device = device.id}));
    const StagedTensor staged = ValueOf(client_.Stage(Of(indices), {.near = source}));
    const MemcpyResult taken = ValueOf(client_.Memcpy(source, Items{staged.array}));
    EXPECT_EQ(taken.output.values<int>()[0], 5);
    ExpectOk(client_.Unstage(staged));
  }
}

TEST_F(Tensors, ThatWereMappedAreUsedWhereTheyAreUntilTheirArrayGoes) {
  const Array array = ValueOf(client_.Put(std::vector<int64_t>{1, 2, 3}));
  const Tensor tensor = ValueOf(client_.Map(array.Slice(1, 2)));
  const Array same = ValueOf(client_.Stage(tensor)).array;
  EXPECT_EQ(same.handle().id, array.handle().id);
  EXPECT_EQ(SumOf(same), 5);

  ExpectOk(client_.Delete(array));
  EXPECT_TRUE(absl::IsNotFound(client_.Scan(same).status()));
  const StagedTensor copy = ValueOf(client_.Stage(tensor, {.afresh = true}));
  EXPECT_EQ(SumOf(copy.array), 5);
}

}  // namespace
}  // namespace primd::test

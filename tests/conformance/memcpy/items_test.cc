// Copies of items and of ragged rows, by index.

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "absl/strings/str_cat.h"
#include "server/ops/memcpy/memcpy.h"
#include "tests/conformance/conformance.h"

namespace primd::test {
namespace {

using Arguments = plan::Memcpy::Arguments;
using plan::Items;
using plan::RaggedRows;

class MemcpyByIndex : public Conformance {
 protected:
  static plan::Operand Text(const std::string& text) { return MakeOperand(Type::kU8, text); }

  // An integer type that holds `largest`.
  Type TypeFor(uint64_t largest) {
    for (;;) {
      const Type type = kernels::kElementTypes[random_() % kernels::kElementTypes.size()];
      if (IsInteger(type) && Highest(type) >= largest) return type;
    }
  }

  // Resident or not, and of any type that will do.
  plan::Operand AnyColumn(const Numbers& values) {
    const long double largest = values.empty() ? 0 : std::ranges::max(values);
    return Anywhere(MakeOperand(TypeFor(static_cast<uint64_t>(largest)), values));
  }

  Numbers RandomIndices(size_t count, uint64_t limit) {
    Numbers indices(count);
    std::ranges::generate(indices, [&] { return Between(random_, 0, limit - 1); });
    return indices;
  }

  // Distinct, in random order, and with gaps.
  Numbers RandomPlaces(size_t count) {
    Numbers places(count + count / 3);
    std::iota(places.begin(), places.end(), 0);
    std::ranges::shuffle(places, random_);
    places.resize(count);
    return places;
  }

  void ExpectResults(const std::vector<Arguments>& batch, const std::vector<Results>& expected) {
    const std::vector<Results> results = RunFused<plan::Memcpy>(batch);
    for (size_t i = 0; i < batch.size(); ++i) {
      ASSERT_EQ(results[i].size(), expected[i].size());
      for (size_t result = 0; result < results[i].size(); ++result)
        EXPECT_TRUE(SameBytes(results[i][result], expected[i][result])) << i << ", " << result;
    }
  }

  auto Copying(const Arguments& arguments) {
    return [=, this] { RunFused<plan::Memcpy>({arguments}); };
  }
};
PRIMD_ON_EVERY_DEVICE(MemcpyByIndex);

TEST_P(MemcpyByIndex, ItemsAreGatheredAndScattered) {
  pace_ = {1 << 20, 200'000};
  std::vector<Arguments> batch;
  std::vector<Results> expected;
  for (const uint64_t bytes : {1, 2, 3, 4, 8, 12, 16, 17, 256, 4096, 9001}) {
    for (int form = 0; form < 6; ++form) {
      const bool gathers = form < 4;
      const bool scatters = form >= 2;
      const bool has_destination = form % 2 == 1;
      const uint64_t items = Between(random_, 1, bytes < 20 ? 20'000 : 40);
      const uint64_t count = gathers ? Between(random_, 0, 2 * items) : items;
      const std::string source = RandomBytes(random_, items * bytes);
      const Numbers from = RandomIndices(count, items);
      const Numbers to = RandomPlaces(count);

      std::vector<Copy> copies(count);
      uint64_t end = 0;
      for (size_t i = 0; i < count; ++i) {
        copies[i] = {(gathers ? static_cast<uint64_t>(from[i]) : i) * bytes, bytes,
                     (scatters ? static_cast<uint64_t>(to[i]) : i) * bytes};
        end = std::max(end, copies[i].to + bytes);
      }
      const std::string before =
          has_destination ? RandomBytes(random_, end + 2 * bytes) : std::string(end, '\0');
      expected.push_back({ReferenceMemcpy(source, copies, before)});

      Items selection{.item_bytes = bytes};
      if (gathers) selection.indices = AnyColumn(from);
      if (scatters) selection.destination_indices = AnyColumn(to);
      batch.push_back({Anywhere(Text(source)), selection});
      if (has_destination) batch.back().destination = Anywhere(Text(before));
    }
  }
  ExpectResults(batch, expected);
}

TEST_P(MemcpyByIndex, OfItemsThatShareAPlaceTheLastWins) {
  for (const uint64_t moved_bytes : {uint64_t{1} << 40, uint64_t{200'000}}) {
    pace_ = {1 << 20, moved_bytes};
    std::vector<Arguments> batch;
    std::vector<Results> expected;
    for (const uint64_t bytes : {1, 3, 4, 16, 256, 9001}) {
      for (int form = 0; form < 8; ++form) {
        const bool gathers = form % 2 == 1;
        const bool by_offset = form / 2 % 2 == 1;  // Then items also overlap in part.
        const uint64_t count = Between(random_, 2, bytes < 20 ? 30'000 : 200);
        const uint64_t places = form < 4 ? 3 : count;
        const std::string source = RandomBytes(random_, count * bytes);
        const Numbers from = RandomIndices(count, count);
        const Numbers to = RandomIndices(count, by_offset ? places * bytes : places);

        std::vector<Copy> copies(count);
        for (size_t i = 0; i < count; ++i) {
          copies[i] = {(gathers ? static_cast<uint64_t>(from[i]) : i) * bytes, bytes,
                       static_cast<uint64_t>(to[i]) * (by_offset ? 1 : bytes)};
        }
        const std::string before = RandomBytes(random_, (places + 1) * bytes);
        expected.push_back({ReferenceMemcpy(source, copies, before)});

        Items selection{.item_bytes = bytes};
        if (gathers) selection.indices = AnyColumn(from);
        if (!by_offset) selection.destination_indices = AnyColumn(to);
        batch.push_back({.source = Anywhere(Text(source)),
                         .selection = selection,
                         .destination = Anywhere(Text(before))});
        if (by_offset) batch.back().destination_offsets = AnyColumn(to);
      }
    }
    ExpectResults(batch, expected);
  }
}

TEST_P(MemcpyByIndex, TheLastWinsAlsoAmongEnoughWordsForManyCores) {
  constexpr uint64_t kCount = 400'000;
  constexpr uint64_t kPlaces = 100'000;
  const std::string source = RandomBytes(random_, kCount * 4);
  const Numbers to = RandomIndices(kCount, kPlaces);
  std::vector<Copy> copies(kCount);
  for (size_t i = 0; i < kCount; ++i) copies[i] = {i * 4, 4, static_cast<uint64_t>(to[i]) * 4};
  const std::string before = RandomBytes(random_, kPlaces * 4);
  ExpectResults({{.source = Text(source),
                  .selection = Items{{}, AnyColumn(to), 4},
                  .destination = Text(before)}},
                {{ReferenceMemcpy(source, copies, before)}});
}

TEST_P(MemcpyByIndex, OfRangesThatOverlapTheLastWins) {
  for (const uint64_t count : {2, 1000, 300'000}) {
    const std::string source = RandomBytes(random_, 1000);
    const Numbers from = RandomIndices(count, 900);
    const Numbers sizes = RandomIndices(count, 100);
    const Numbers to = RandomIndices(count, 20 * count);
    std::vector<Copy> copies(count);
    for (size_t i = 0; i < count; ++i) {
      copies[i] = {static_cast<uint64_t>(from[i]), static_cast<uint64_t>(sizes[i]),
                   static_cast<uint64_t>(to[i])};
    }
    const std::string before = RandomBytes(random_, 20 * count + 100);
    ExpectResults({{Anywhere(Text(source)), plan::ByteRanges{AnyColumn(from), AnyColumn(sizes)},
                    AnyColumn(to), Anywhere(Text(before))}},
                  {{ReferenceMemcpy(source, copies, before)}});
  }
}

// Alone, so that no unaligned neighbour takes the batch to the general kernel.
TEST_P(MemcpyByIndex, ATableOfAlignedWordsIsLookedUp) {
  pace_ = {1 << 20, 300'000};
  for (const uint64_t bytes : {1, 2, 4, 8, 16}) {
    const std::string table = RandomBytes(random_, 100 * bytes);
    const Numbers from = RandomIndices(Between(random_, 17'000, 40'000), 100);
    Numbers to(from.size());
    std::iota(to.rbegin(), to.rend(), 0);
    std::string forward;
    std::string backward;
    for (size_t i = 0; i < from.size(); ++i) {
      forward += table.substr(static_cast<size_t>(from[i]) * bytes, bytes);
      backward += table.substr(static_cast<size_t>(from[from.size() - 1 - i]) * bytes, bytes);
    }
    ExpectResults({{Text(table), Items{AnyColumn(from), {}, bytes}},
                   {Text(table), Items{AnyColumn(from), AnyColumn(to), bytes}},
                   {Text(forward), Items{{}, AnyColumn(to), bytes}}},
                  {{forward}, {backward}, {backward}});
  }
}

TEST_P(MemcpyByIndex, ALookupIsRightForEachWidthOfIndexAndWord) {
  const auto expect_right = [this](Type index, uint64_t bytes, uint64_t words, uint64_t count) {
    const std::string table = RandomBytes(random_, words * bytes);
    const Numbers from = RandomIndices(count, words);
    std::string expected;
    for (const long double at : from)
      expected.append(table, static_cast<size_t>(at) * bytes, bytes);
    ExpectResults({{Text(table), Items{MakeOperand(index, from), {}, bytes}}}, {{expected}});
  };
  for (const Type index : {Type::kU8, Type::kI16, Type::kU32, Type::kI64}) {
    for (const uint64_t bytes : {1, 2, 4, 8}) expect_right(index, bytes, 256, 50'003);
  }
  expect_right(Type::kU16, 8, 40'000, 700'001);  // More than shared memory holds.
}

TEST_P(MemcpyByIndex, ThePartsOfACopyMeetWhateverSharesTheirBatches) {
  pace_ = {1 << 20, 1000};
  const std::string words = RandomBytes(random_, size_t{101} * 16);
  Numbers indices(101);
  std::iota(indices.begin(), indices.end(), 0);
  // The second is unaligned, and is over after one part.
  ExpectResults({{Text(words), Items{MakeOperand(Type::kU8, indices), {}, 16}},
                 {Resident(Text("ab")), Items{MakeOperand(Type::kU8, Numbers{0}), {}, 2}}},
                {{words}, {"ab"}});
}

TEST_P(MemcpyByIndex, ItemsAndRowsMayGoToByteOffsets) {
  const plan::Operand places = Resident(MakeOperand(Type::kU8, Numbers{4, 1}));
  const plan::Operand indices = MakeOperand(Type::kI8, Numbers{1, 0});
  const plan::Operand dots = Text(".......");
  ExpectResults(
      {{Text("abcd"), Items{indices, {}, 2}, places, dots},
       {Text("abcd"), Items{.item_bytes = 2}, places, dots},
       {Text("abcd"), RaggedRows{MakeOperand(Type::kU8, Numbers{0, 1, 4}), indices}, places, dots}},
      {{".ab.cd."}, {".cd.ab."}, {".a..bcd", ""}});
}

TEST_P(MemcpyByIndex, RowsComeWithTheirNewOffsets) {
  pace_ = {1 << 20, 200'000};
  std::vector<Arguments> batch;
  std::vector<Results> expected;
  for (int i = 0; i < 48; ++i) {
    const Type type = std::to_array({Type::kU8, Type::kF16, Type::kF64})[i % 3];
    const uint64_t longest = std::to_array({0, 3, 30, 2000})[i / 3 % 4];
    const uint64_t rows = Between(random_, 1, longest < 100 ? 3000 : 40);
    Numbers offsets = RandomIndices(1, 5);  // As in a slice of an Arrow array.
    while (offsets.size() <= rows) offsets.push_back(offsets.back() + Between(random_, 0, longest));
    const auto byte_of = [&](long double offset) {
      return static_cast<size_t>(offset) * SizeOf(type);
    };
    const std::string values = RandomBytes(random_, byte_of(offsets.back()));
    const Numbers indices = RandomIndices(i < 4 ? 0 : Between(random_, 1, 2 * rows), rows);

    std::string taken;
    Numbers new_offsets = {0};
    for (const long double index : indices) {
      const long double* row = &offsets[static_cast<size_t>(index)];
      taken += values.substr(byte_of(row[0]), byte_of(row[1] - row[0]));
      new_offsets.push_back(new_offsets.back() + row[1] - row[0]);
    }
    const Type offsets_type = TypeFor(static_cast<uint64_t>(new_offsets.back()));
    expected.push_back({taken, Encode(offsets_type, new_offsets)});
    batch.push_back({.source = Anywhere(MakeOperand(type, values)),
                     .selection = RaggedRows{AnyColumn(offsets), AnyColumn(indices)},
                     .offsets_to = plan::ToResponse{},
                     .offsets_type = offsets_type});
  }
  ExpectResults(batch, expected);
}

// A result is cleared only if its indices do not reach all of it.
TEST_P(MemcpyByIndex, AScatterLeavesNothingOfWhatItsMemoryHeld) {
  constexpr uint64_t kItems = 5000;
  constexpr uint64_t kBytes = 16;
  const std::string source(kItems * kBytes, 'x');
  for (const bool has_gap : {false, true}) {
    Numbers to(kItems);
    std::iota(to.rbegin(), to.rend(), 0);
    std::string expected = source;
    if (has_gap)
      expected.replace(static_cast<size_t>(std::exchange(to[777], 0)) * kBytes, kBytes, kBytes,
                       '\0');
    const Items places{{}, Resident(MakeOperand(Type::kI32, to)), kBytes};
    const plan::Operand resident = Resident(Text(source));
    Resident(Text(std::string(source.size(), '!')), /*skew=*/0);
    ExpectResults({{resident, places}}, {{expected}});
  }
}

TEST_P(MemcpyByIndex, TheFirstBadIndexIsNamedAndNothingIsWritten) {
  const std::string dots(8000, '.');
  const plan::Operand source = Text(std::string(80, 'x'));
  const plan::Operand destination = Resident(Text(dots));
  const plan::Operand new_offsets = Resident(MakeOperand(Type::kI16, Numbers(1001, 7)));
  const plan::Operand offsets = MakeOperand(Type::kU8, Numbers(11, 8), "offsets");
  const plan::Operand good = MakeOperand(Type::kU8, Numbers(1000, 0));
  // Scaled to bytes, the last of these wraps round to 0.
  for (const auto& [bad, text] : {std::pair{-1.0L, "-1"}, {1000, "1000"}, {0x1p61L, "2305843"}}) {
    for (const bool resident : {false, true}) {
      Numbers values = RandomIndices(1000, 10);
      const size_t first = Between(random_, 0, 998);
      values[first] = bad;
      values[Between(random_, first + 1, 999)] = -2;
      plan::Operand indices = MakeOperand(Type::kI64, values, "indices");
      if (resident) indices = Resident(indices);
      const auto names_it = IsRefused(absl::StrCat(
          "OUT_OF_RANGE: range ", first, " is out of bounds: indices[", first, "] is ", text));

      for (const uint64_t bytes : {1, 2, 4, 8})
        EXPECT_THAT(Copying({source, Items{indices, {}, bytes}}), names_it);
      EXPECT_THAT(Copying({source, Items{indices, {}, 8}, {}, destination}), names_it);
      EXPECT_THAT(Copying({source, Items{good, indices, 8}, {}, destination}), names_it);
      EXPECT_THAT(Copying({.source = source,
                           .selection = RaggedRows{offsets, indices},
                           .destination = destination,
                           .offsets_to = plan::Into{new_offsets}}),
                  names_it);
    }
  }
  EXPECT_EQ(Fetch(destination), dots);
  EXPECT_EQ(Decode(Type::kI16, Fetch(new_offsets)), Numbers(1001, 7));
}

TEST_P(MemcpyByIndex, OnlyTheOffsetsOfRowsThatAreTakenMustBeSound) {
  const plan::Operand offsets =
      Resident(MakeOperand(Type::kI32, Numbers{-1, 1, 3, 2, 5}, "offsets"));
  const auto take = [&](const Numbers& rows) {
    return Arguments{Text("abcd"), RaggedRows{offsets, MakeOperand(Type::kU8, rows)}};
  };
  ExpectResults({take({1, 1})}, {{"bcbc", ""}});
  EXPECT_THAT(Copying(take({1, 0})),
              IsRefused("range 1 is out of bounds: offsets[0] is -1 and offsets[1] is 1"));
  EXPECT_THAT(Copying(take({2})), IsRefused("offsets[2] is 3 and offsets[3] is 2"));
  EXPECT_THAT(Copying(take({3})), IsRefused("between 0 and 4, the length of source"));
}

TEST_P(MemcpyByIndex, NewOffsetsThatOverflowTheirTypeAreRefused) {
  const RaggedRows rows{MakeOperand(Type::kI8, Numbers{0, 64}),
                        Resident(MakeOperand(Type::kU8, Numbers{0, 0}))};
  Arguments arguments{Text(std::string(64, 'x')), rows};
  ExpectResults({arguments}, {{std::string(128, 'x'), ""}});
  arguments.offsets_to = plan::ToResponse{};
  EXPECT_THAT(Copying(arguments), IsRefused("the new offsets end at 128; that must fit in i8"));
}

}  // namespace
}  // namespace primd::test

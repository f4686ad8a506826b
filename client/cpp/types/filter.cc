#include "primd/filter.h"

#include <utility>

namespace primd {
namespace {

Filter::Group* GroupOf(Filter& filter, Filter::Join join) {
  auto* group = std::get_if<Filter::Group>(&filter.kind);
  return group != nullptr && group->join == join ? group : nullptr;
}

// A chain of one operator is one group, and so is not deep.
Filter Joined(Filter::Join join, Filter a, Filter b) {
  Filter::Group joined{join, {}};
  for (Filter* side : {&a, &b}) {
    if (Filter::Group* group = GroupOf(*side, join)) {
      for (Filter& part : group->parts) joined.parts.push_back(std::move(part));
    } else {
      joined.parts.push_back(std::move(*side));
    }
  }
  return joined;
}

}  // namespace

Filter operator&(Filter a, Filter b) {
  return Joined(Filter::Join::kAllOf, std::move(a), std::move(b));
}

Filter operator|(Filter a, Filter b) {
  return Joined(Filter::Join::kAnyOf, std::move(a), std::move(b));
}

Filter operator~(Filter filter) {
  if (Filter::Group* none = GroupOf(filter, Filter::Join::kNoneOf)) {
    if (none->parts.size() == 1) return std::move(none->parts.front());
    return Filter::Group{Filter::Join::kAnyOf, std::move(none->parts)};
  }
  return Filter::Group{Filter::Join::kNoneOf, {std::move(filter)}};
}

}  // namespace primd

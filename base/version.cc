#include "base/version.h"

namespace primd {

const char* Version() { return PRIMD_VERSION; }
const char* Commit() { return PRIMD_COMMIT; }

}  // namespace primd

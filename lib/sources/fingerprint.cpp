#include "sources/fingerprint.hpp"

#include <xxhash.h>

namespace dlcache {

Fingerprint fingerprint_bytes(Bytes bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.high64, hash.low64};
}

}  // namespace dlcache

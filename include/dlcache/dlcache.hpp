// Includes the whole C++ API, except torch.hpp.
#pragma once

#include "dlcache/array.hpp"
#include "dlcache/dataset.hpp"
#include "dlcache/error.hpp"
#include "dlcache/field.hpp"
#include "dlcache/loader.hpp"
#include "dlcache/transforms.hpp"
#include "dlcache/upload.hpp"
#include "dlcache/views.hpp"
#include "dlcache/writer.hpp"

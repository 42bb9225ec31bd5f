#include <gmock/gmock.h>

#include "pch/standard.hpp"

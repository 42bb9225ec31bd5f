#include <openvino/openvino.hpp>

#include "pch/standard.hpp"

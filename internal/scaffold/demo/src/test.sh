#!/bin/sh
# Purpose: test the project.
echo "testing"

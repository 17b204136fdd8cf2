export const { env, platform, arch, pid, argv, stdout, stderr, cwd, nextTick, exit, kill, loadEnvFile } = process
export default process

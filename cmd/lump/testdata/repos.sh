# Makes the bare repository $WORK/remotes/NAME.git for each NAME or NAME:BRANCH, with the
# files a.txt and b.txt, which say "old".
set -e
for given; do
	name=${given%:*}
	case $given in *:*) branch=${given#*:} ;; *) branch=main ;; esac
	git init -q --bare --initial-branch="$branch" "$WORK/remotes/$name.git"
	git -C "$WORK/remotes/$name.git" config uploadpack.allowFilter true
	git -C "$WORK/remotes/$name.git" fast-import --quiet --date-format=now <<END
commit refs/heads/$branch
committer Tester <tester@example.com> now
data 0
M 100644 inline a.txt
data 4
old
M 100644 inline b.txt
data 4
old
END
done
